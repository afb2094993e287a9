// Each record names its fields, their order and their types on disk, and each kind of core or stage has a tag
// of its own. So the IR's structs and variants may change without changing the format.
//
// A new kind takes the next tag. A change to a record takes a new version, and the old ones are still read.
//
// Version 1: every tensor is int8, and a layer has one fixed epilogue.
// Version 2: tensors have types, and a layer has a list of stages.
// Version 3: a tensor may be a part of another, or a constant.
#include "compiler/vta/stored/schema.h"

#include <utility>

namespace vtakit::stored {
namespace {

using namespace accel;  // NOLINT(google-build-using-namespace): the file lists that namespace's types

constexpr uint32_t kVersion = 3;

template <typename Variant>
using Tags = std::vector<std::pair<uint8_t, Variant>>;

class Schema {
 public:
  explicit Schema(Archive& archive) : io_(archive) {}

  void record(Manifest& it) {
    records(it.network.activations, it.network.segments, it.launches);
    if (io_.version >= 3) record(it.network.constants);
  }

 private:
  void record(IntType& it) {
    if (io_.version == 1) return;
    io_.u8(it.bits);
    io_.flag(it.is_signed);
  }
  void record(Extent& it) { io_.i64(it.y, it.x); }
  void record(Range& it) { io_.f64(it.min, it.max); }
  void record(Affine& it) { io_.f64(it.scale, it.bias); }
  void record(Window& it) { records(it.kernel, it.stride, it.dilation, it.pad_before); }
  void record(Quantization& it) {
    io_.f64(it.scale);
    io_.i32(it.zero_point);
  }
  void record(Activation& it) {
    io_.i64(it.images, it.size.y, it.size.x, it.channels);
    record(it.type);
    if (io_.version < 3) return;
    bool is_part = it.part.has_value();
    io_.flag(is_part);
    if (is_part) record(io_.is_reading() ? it.part.emplace() : *it.part);
  }
  void record(Offset& it) { io_.i64(it.pixels, it.channels); }
  void record(Part& it) {
    io_.i32(it.whole);
    records(it.first, it.image, it.row, it.column);
  }
  void record(std::map<ActivationId, std::vector<int32_t>>& constants) {
    std::vector<std::pair<ActivationId, std::vector<int32_t>>> entries(constants.begin(), constants.end());
    io_.list(entries, [&](auto& entry) {
      io_.i32(entry.first);
      integers(entry.second);
    });
    if (io_.is_reading()) constants = {entries.begin(), entries.end()};
  }
  void record(Operand& it) {
    io_.i32(it.id);
    record(it.quantization);
  }
  void record(SharedWeights& it) {
    std::vector<int8_t> values = it.values();
    IntType type = it.type();
    io_.bytes(values);
    record(type);
    if (io_.is_reading()) it = SharedWeights(std::move(values), type);
  }

  void record(Core& it) {
    static const Tags<Core> kTags{{0, Conv{}},      {1, MatMul{}},         {2, Pool{}},
                                  {3, Concat{}},    {4, Upsample{}},       {5, Softmax{}},
                                  {6, Normalize{}}, {8, GatheredMatMul{}}, {9, Resample{}}};
    tagged(it, kTags, "layer");
  }
  void record(Conv& it) {
    record(it.window);
    io_.i64(it.groups);
    io_.flag(it.transposed);
    records(it.weights, it.weight_quantization);
    io_.list(it.bias, [&](double& bias) { io_.f64(bias); });
  }
  void record(MatMul& it) {
    record(it.packed_matrix);
    io_.i32(it.corrections);
  }
  void record(Pool& it) {
    bool is_average = it.kind == Pool::Kind::kAverage;
    io_.flag(is_average);
    it.kind = is_average ? Pool::Kind::kAverage : Pool::Kind::kMax;
    record(it.window);
    io_.flag(it.count_padding);
    record(it.pad_after);
  }
  static void record(Concat& /*it*/) {}
  void record(Upsample& it) { record(it.factor); }
  void record(Softmax& it) {
    bool has_mask = it.mask.has_value();
    io_.flag(has_mask);
    if (!has_mask) return;
    if (io_.is_reading()) it.mask.emplace();
    record(it.mask->values);
    integers(it.mask->pixels);
  }
  void record(Normalize& it) {
    io_.flag(it.centred);
    io_.f64(it.epsilon);
  }

  void record(GatheredMatMul& it) {
    record(it.matrix);
    io_.flag(it.transposed);
    ActivationId ones = it.ones.value_or(-1);
    io_.i32(ones);
    if (ones >= 0) it.ones = ones;
  }
  void record(Resample& it) { records(it.rows, it.columns); }
  void record(Resample::Line& it) {
    io_.list(it.sources, [&](int64_t& source) { io_.i64(source); });
    io_.i64(it.denominator);
  }

  void record(Stage& it) {
    static const Tags<Stage> kTags{
        {0, Scale{}},       //
        {1, Clamp{}},       //
        {2, LeakyRelu{}},   //
        {3, Residual{}},    //
        {4, Quantize{}},    //
        {5, Dequantize{}},  //
        {6, Lookup{}},      //
        {7, PRelu{}},       //
        {8, Gate{}},        //
    };
    tagged(it, kTags, "stage");
  }
  void record(Scale& it) { record(it.channels); }
  void record(Clamp& it) { record(it.range); }
  void record(LeakyRelu& it) { io_.f64(it.slope); }
  void record(PRelu& it) {
    io_.list(it.channels, [&](double& slope) { io_.f64(slope); });
  }
  void record(Gate& it) { record(it.factor); }
  void record(Residual& it) { record(it.addend); }
  void record(Quantize& it) { records(it.quantization, it.type); }
  void record(Dequantize& it) { record(it.quantization); }
  void record(Lookup& it) {
    integers(it.entries);
    records(it.index_type, it.type);
  }

  void record(Layer& it) {
    io_.bytes(it.name);
    records(it.core, it.inputs);
    if (io_.version == 1) {
      it.stages = read_epilogue_of_version_1();
    } else {
      record(it.stages);
    }
    io_.i32(it.output);
  }
  void record(Segment& it) {
    record(it.layers);
    integers(it.inputs);
    integers(it.outputs);
  }

  void record(DeviceTensor& it) { io_.i64(it.address, it.rows, it.row_bytes); }
  void record(CompiledLayer& it) {
    io_.bytes(it.strategy);
    io_.i64(it.last_store);
    record(it.output);
  }
  void record(Launch& it) {
    io_.i64(it.program_address, it.instruction_count);
    records(it.inputs, it.outputs, it.layers);
  }

  // It has every part in a fixed order, and those that a layer does not use have values that change nothing.
  std::vector<Stage> read_epilogue_of_version_1() {
    std::vector<Stage> stages;
    const auto read_clamp = [&] {
      Clamp clamp;
      record(clamp);
      if (!clamp.range.is_unbounded()) stages.emplace_back(clamp);
    };
    const auto read_flag = [&] {
      bool is_set = false;
      io_.flag(is_set);
      return is_set;
    };

    read_clamp();
    double slope = 0;
    double rounding_step = 0;
    io_.f64(slope, rounding_step);
    if (slope != 1) stages.emplace_back(LeakyRelu{slope});
    if (rounding_step != 0) {
      stages.emplace_back(Quantize{{rounding_step}, kInt32});
      stages.emplace_back(Dequantize{{rounding_step}});
    }
    if (read_flag()) record(std::get<Residual>(stages.emplace_back(Residual{})));
    read_clamp();
    record(std::get<Quantize>(stages.emplace_back(Quantize{})));
    if (read_flag()) {
      Lookup lookup;
      for (int index = 0; index < 256; ++index) {
        int8_t entry = 0;
        io_.u8(entry);
        lookup.entries.push_back(entry);
      }
      stages.emplace_back(std::move(lookup));
    }
    return stages;
  }

  void records(auto&... values) { (record(values), ...); }
  void integers(std::vector<int32_t>& values) {
    io_.list(values, [&](int32_t& value) { io_.i32(value); });
  }

  template <typename T>
  void record(std::vector<T>& values) {
    io_.list(values, [&](T& value) { record(value); });
  }

  template <typename Variant>
  void tagged(Variant& value, const Tags<Variant>& tags, std::string_view what) {
    uint8_t tag = UINT8_MAX;
    for (const auto& [known, blank] : tags) {
      if (blank.index() == value.index()) tag = known;
    }
    io_.u8(tag);
    const auto entry = std::ranges::find(tags, tag, &Tags<Variant>::value_type::first);
    require(entry != tags.end(), "it has a {} of the unknown kind {}", what, tag);
    if (io_.is_reading()) value = entry->second;
    std::visit([this](auto& alternative) { this->record(alternative); }, value);
  }

  Archive& io_;
};

}  // namespace

void transfer(Archive& archive, Manifest& manifest) {
  archive.version = kVersion;
  archive.i32(archive.version);
  require(archive.version >= 1 && archive.version <= kVersion,
          "it has version {}, but this vtakit reads versions 1 to {}", archive.version, kVersion);
  Schema(archive).record(manifest);
}

}  // namespace vtakit::stored
