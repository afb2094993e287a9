// Tensors: .npy files, and .npz archives of them.
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

#include "support/byte_reader.h"
#include "support/formats/npy.h"
#include "support/formats/npz.h"
#include "tests/fuzz/mutate.h"

namespace vtakit::fuzz {
namespace {

void use_tensor(const Tensor& tensor) {
  for (int64_t i = 0; i < std::min<int64_t>(tensor.count(), 16); ++i) tensor.as_int(i);
  const Tensor again = parse_npy(serialize_npy(tensor));
  insist(again.shape() == tensor.shape() && as_text(again.bytes()) == as_text(tensor.bytes()),
         "the tensor changed when it was saved again");
}

void read_npy_input(const std::string& input) {
  if (!is_zip(bytes_of(input))) return use_tensor(parse_npy(bytes_of(input)));
  for (const NamedTensor& array : parse_npz(bytes_of(input))) use_tensor(array.tensor);
}

std::string little_endian(uint64_t value, size_t size_bytes) {
  return {reinterpret_cast<const char*>(&value), size_bytes};
}

// A zip archive with one member.
std::string npz_of(const std::string& npy, bool deflated) {
  const auto* source = reinterpret_cast<const Bytef*>(npy.data());
  std::string packed = npy;
  if (deflated) {
    uLongf size = compressBound(npy.size());
    packed.resize(size);
    compress(reinterpret_cast<Bytef*>(packed.data()), &size, source, npy.size());
    packed = packed.substr(2, size - 6);  // Less zlib's own header and checksum.
  }
  const std::string name = "a.npy";
  const std::string facts = little_endian(20, 4) + little_endian(deflated ? 8 : 0, 6) +
                            little_endian(crc32_z(0, source, npy.size()), 4) +
                            little_endian(packed.size(), 4) + little_endian(npy.size(), 4) +
                            little_endian(name.size(), 4);
  const std::string member = "PK\3\4" + facts + name + packed;
  const std::string directory = "PK\1\2" + little_endian(20, 2) + facts + std::string(14, 0) + name;
  return member + directory + "PK\5\6" + little_endian(0x10001ULL << 32, 8) +
         little_endian(directory.size(), 4) + little_endian(member.size(), 6);
}

std::string npy_of(int version, const std::string& header, const std::string& data) {
  return "\x93NUMPY" + little_endian(version, 2) + little_endian(header.size(), version == 1 ? 2 : 4) +
         header + data;
}

std::vector<std::string> npy_seeds() {
  std::vector<std::string> seeds;
  for (const char* type : {"|b1", "|i1", "<u2", ">i4", "<u8", "<f2", ">f4", "<f8"}) {
    const int count = static_cast<int>(seeds.size());
    const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': (2, 1, 3), }}\n",
                                           type, count % 2 == 0 ? "True" : "False");
    seeds.push_back(npy_of(1 + count % 3, header, std::string(48, '\1')));
  }
  for (const bool deflated : {false, true}) seeds.push_back(npz_of(seeds[0], deflated));
  return seeds;
}

void mutate_npy(std::string& input, Dice& dice) {
  const size_t start = input.find('{');
  const size_t end = input.find('\n', start);
  if (!is_npy(bytes_of(input)) || end == std::string::npos) return;
  std::string header = input.substr(start, end - start);
  mutate_text(header, dice);
  input = npy_of(static_cast<int>(dice.between(1, 3)), header + "\n", input.substr(end + 1));
  if (dice.one_in(8)) input = npz_of(input, dice.one_in(2));
}

}  // namespace

const Target kNpy{"npy", read_npy_input, npy_seeds, mutate_npy};

}  // namespace vtakit::fuzz
