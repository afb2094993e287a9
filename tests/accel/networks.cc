#include "networks.h"

#include <cmath>
#include <cstring>

#include "compiler/vta/ir/reference.h"
#include "compiler/vta/lower/places.h"
#include "hardware/isa/encoding.h"
#include "simulator/behavioural/simulator.h"
#include "support/integers.h"

namespace vtakit::accel {
namespace {

Extent slid_size(Extent input, const Window& window, Extent pad_after) {
  const auto along = [&](int64_t Extent::* axis) {
    const int64_t reach = (window.kernel.*axis - 1) * window.dilation.*axis + 1;
    return std::max<int64_t>(input.*axis + window.pad_before.*axis + pad_after.*axis - reach, 0) /
               window.stride.*axis +
           1;
  };
  return {along(&Extent::y), along(&Extent::x)};
}

// Of one sample's packed tensor, the bytes that do not merely fill a block.
std::vector<int64_t> channel_bytes(const Config& config, const Activation& shape) {
  std::vector<int64_t> bytes;
  for (int64_t pixel = 0; pixel < plane_count(shape.type) * shape.pixels(); ++pixel) {
    for (int64_t channel = 0; channel < shape.channels; ++channel)
      bytes.push_back(pixel * packed_channels(config, shape.channels) + channel);
  }
  return bytes;
}

}  // namespace

std::vector<Instruction> instructions_of(const Config& config, const Program& program) {
  const Encoding encoding(config);
  const Launch& launch = program.launches[0];
  return encoding.decode_program(
      std::span(program.image)
          .subspan(launch.program_address, launch.instruction_count * encoding.instruction_bytes()));
}

double NetworkMaker::log_uniform(double low, double high) {
  return low * std::pow(high / low, between(0, 1000) / 1000.0);
}

Quantization NetworkMaker::quantization(double byte_step, IntType type) {
  return {byte_step / steps_per_byte_step(type),
          static_cast<int>(one_in(4)   ? 0
                           : one_in(2) ? type.min()
                                       : between(type.min(), type.max()))};
}

Operand NetworkMaker::input(const Activation& shape) {
  network.segments[0].inputs.push_back(std::ssize(network.activations));
  network.activations.push_back(shape);
  return {network.segments[0].inputs.back(), quantization(log_uniform(0.01, 0.1), shape.type)};
}

Operand NetworkMaker::add_layer(Core core, std::vector<Operand> inputs, Activation output, double scale) {
  output.type = pick_type();
  std::vector<Layer>& layers = network.segments[0].layers;
  const Operand result{static_cast<ActivationId>(network.activations.size()),
                       quantization(scale, output.type)};
  network.activations.push_back(output);
  layers.push_back({"layer" + std::to_string(layers.size()),
                    std::move(core),
                    std::move(inputs),
                    {Quantize{result.quantization, output.type}},
                    result.id});
  network.segments[0].outputs = {result.id};
  return result;
}

Conv NetworkMaker::random_conv(const Activation& input, int64_t channels, const Window& window,
                               int64_t groups, double* spread) {
  Conv conv{.window = window, .groups = groups};
  const int64_t depth = window.kernel.area() * input.channels / groups;
  std::vector<int8_t> weights(channels * depth);
  for (int8_t& weight : weights) weight = static_cast<int8_t>(random_());
  conv.weights = SharedWeights(std::move(weights));
  *spread *= std::sqrt(depth) * 1.5;
  for (int64_t channel = 0; channel < channels; ++channel) {
    conv.weight_quantization.push_back({log_uniform(0.003, 0.02)});
    conv.bias.push_back(*spread * between(-4000, 4000) / 100);
  }
  return conv;
}

Operand NetworkMaker::conv(const Operand& x, int64_t channels, const Window& window, Extent pad_after,
                           int64_t groups) {
  const Activation in = shape_of(x);
  double scale = byte_step(x);
  Conv conv = random_conv(in, channels, window, groups, &scale);
  return add_layer(std::move(conv), {x}, {in.images, slid_size(in.size, window, pad_after), channels}, scale);
}

Operand NetworkMaker::transposed_conv(const Operand& x, int64_t channels, const Window& window,
                                      int64_t groups) {
  const Activation in = shape_of(x);
  double scale = byte_step(x);
  Conv conv = random_conv(in, channels, window, groups, &scale);
  conv.transposed = true;
  const auto along = [&](int64_t Extent::* axis) {
    const int64_t full =
        (in.size.*axis - 1) * window.stride.*axis + (window.kernel.*axis - 1) * window.dilation.*axis + 1;
    return std::max<int64_t>(full - window.pad_before.*axis + between(-1, 1), 1);
  };
  return add_layer(std::move(conv), {x}, {in.images, {along(&Extent::y), along(&Extent::x)}, channels},
                   scale / 2);
}

Operand NetworkMaker::matmul(const Operand& x, int64_t columns) {
  const Activation in = shape_of(x);
  const int64_t block_in = config_.block_in();
  const int64_t block_out = config_.block_out();
  const int64_t row_blocks = ceil_div(in.channels, block_in);
  const int64_t column_blocks = ceil_div(columns, block_out);
  const IntType type = pick_type();
  const Operand matrix = input({in.images, {column_blocks * row_blocks, 1}, block_out * block_in, type});
  const Operand corrections = input({in.images, {1, 1}, 4 * column_blocks * block_out});

  const int64_t pitch = packed_channels(config_, shape_of(corrections).channels);
  const int64_t plane_bytes = shape_of(matrix).pixels() * block_out * block_in;
  std::vector<int8_t>& values = fixed_inputs_[matrix.id] =
      std::vector<int8_t>(plane_count(type) * plane_bytes);
  std::vector<int8_t>& sums = fixed_inputs_[corrections.id] = std::vector<int8_t>(in.images * pitch);
  for (int64_t image = 0; image < in.images; ++image) {
    for (int64_t n = 0; n < columns; ++n) {
      int64_t sum = 0;
      for (int64_t k = 0; k < in.channels; ++k) {
        const int64_t element = (image * column_blocks + n / block_out) * row_blocks + k / block_in;
        int8_t* low = &values[(element * block_out + n % block_out) * block_in + k % block_in];
        for (int plane = 0; plane < plane_count(type); ++plane)
          low[plane * plane_bytes] = static_cast<int8_t>(random_());
        const int value = is_wide(type) ? value_of_bytes(low[plane_bytes], *low) : *low;
        sum += int64_t{plane_origin(in.type) - x.quantization.zero_point} *
               (value - matrix.quantization.zero_point);
      }
      sum >>= bits_to_drop(reach_of_products(in.type, type, in.channels));
      std::memcpy(&sums[image * pitch + 4 * n], &sum, 4);
    }
  }
  return add_layer(MatMul{matrix, corrections.id}, {x}, {in.images, in.size, columns},
                   byte_step(x) * byte_step(matrix) * 100 * in.channels);
}

Operand NetworkMaker::pool(const Operand& x, const Pool& pool) {
  const Activation in = shape_of(x);
  return add_layer(pool, {x}, {in.images, slid_size(in.size, pool.window, pool.pad_after), in.channels},
                   byte_step(x) * (one_in(2) ? 1 : log_uniform(0.3, 2)));
}

Operand NetworkMaker::concat(const std::vector<Operand>& parts) {
  Activation output = shape_of(parts[0]);
  for (size_t i = 1; i < parts.size(); ++i) output.channels += shape_of(parts[i]).channels;
  return add_layer(Concat{}, parts, output, byte_step(parts[0]) * (one_in(3) ? 1 : log_uniform(0.3, 3)));
}

Operand NetworkMaker::upsample(const Operand& x, Extent factor) {
  const Activation in = shape_of(x);
  return add_layer(Upsample{factor}, {x},
                   {in.images, {in.size.y * factor.y, in.size.x * factor.x}, in.channels}, byte_step(x));
}

std::string NetworkMaker::run_and_check(const Overrides& overrides) {
  program = compile(config_, network, overrides);
  const Segment& segment = network.segments[0];
  const Launch& launch = program.launches[0];
  std::mt19937_64 values(random_());
  Bytes window = program.image;
  window.resize(program.window_bytes);
  for (size_t at = program.image.size(); at < window.size(); ++at)
    window[at] = static_cast<std::byte>(random_());

  std::vector<std::map<ActivationId, std::vector<int8_t>>> samples(config_.batch());
  const auto record = [&](ActivationId id, const DeviceTensor& tensor) {
    for (int64_t b = 0; b < config_.batch(); ++b) {
      std::vector<int8_t>& values = samples[b][id] = std::vector<int8_t>(tensor.rows * tensor.row_bytes);
      for (int64_t row = 0; row < tensor.rows; ++row) {
        std::memcpy(&values[row * tensor.row_bytes],
                    &window[tensor.address + (row * config_.batch() + b) * tensor.row_bytes],
                    tensor.row_bytes);
      }
    }
  };
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    if (const auto fixed = fixed_inputs_.find(segment.inputs[i]); fixed != fixed_inputs_.end()) {
      std::memcpy(&window[launch.inputs[i].address], fixed->second.data(), fixed->second.size());
    } else if (config_.batch() == 1) {
      // The same values whatever the blocks and addresses, so that runs can be compared.
      for (const int64_t at : channel_bytes(config_, network.activations[segment.inputs[i]]))
        window[launch.inputs[i].address + at] = static_cast<std::byte>(values());
    }
    record(segment.inputs[i], launch.inputs[i]);
  }

  size_t done = 0;
  Simulator(config_, {.verify = true})
      .run(window, launch.program_address, launch.instruction_count, [&](int64_t store) {
        if (done == launch.layers.size() || store != launch.layers[done].last_store) return;
        record(segment.layers[done].output, launch.layers[done].output);
        ++done;
      });
  if (done != segment.layers.size()) return "a layer's last STORE never ran";
  result.clear();
  for (const int64_t at : channel_bytes(config_, network.activations[last().output]))
    result.push_back(samples[0].at(last().output)[at]);
  for (const Layer& layer : segment.layers) {
    for (const auto& sample : samples) {
      const Verdict verdict = check_layer(config_, network.activations, layer,
                                          [&](ActivationId id) { return std::span(sample.at(id)); });
      if (verdict.failure) return layer.name + ": " + *verdict.failure;
    }
  }
  return "";
}

}  // namespace vtakit::accel
