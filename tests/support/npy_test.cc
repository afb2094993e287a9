#include "support/formats/npy.h"

#include "support/byte_reader.h"
#include "support/formats/npz.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

std::span<const std::byte> bytes_of(const std::string& text) { return std::as_bytes(std::span(text)); }

std::string npy_file(const std::string& descr, const std::string& fortran, const std::string& shape,
                     const std::string& data, char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::string refusal(const std::string& file) {
  return error_of([&] { parse_npy(bytes_of(file)); });
}

// numpy.savez_compressed(file, x=numpy.array([1, 2, 3], numpy.int8))
std::string compressed_npz() {
  const std::string hex =
      "504b03042d000000080000002100ce91176effffffffffffffff05001400782e6e707901001000830000000000000047"
      "000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a05e9369a8aea3a09e965f54529498179f5f94920a"
      "12774bcc294e058a17672416a402f91ac63a9a3a0ab50a14002e46266600504b01022d032d000000080000002100ce91"
      "176e4700000083000000050000000000000000000000800100000000782e6e7079504b05060000000001000100330000"
      "007e0000000000";
  std::string file;
  for (size_t i = 0; i < hex.size(); i += 2) file += static_cast<char>(std::stoi(hex.substr(i, 2), {}, 16));
  return file;
}

TEST(Npy, WritesTheBytesThatNumPyWrites) {
  EXPECT_EQ(as_text(serialize_npy(Tensor::of<int16_t>({1, 2}, {1, 2}))),
            "\x93NUMPY\1\0v\0{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }"s +
                std::string(58, ' ') + "\n\1\0\2\0"s);
}

TEST(Npy, ScalarsVectorsAndEmptyArraysSurviveARoundTrip) {
  for (const Shape& shape : {Shape{}, Shape{3}, Shape{2, 0, 5}}) {
    const Tensor read = parse_npy(serialize_npy(Tensor(DType::kFloat16, shape)));
    EXPECT_EQ(read.shape(), shape);
    EXPECT_EQ(read.dtype(), DType::kFloat16);
  }
}

TEST(Npy, ReadsEveryVersionInEitherByteOrder) {
  for (const char version : {1, 2, 3}) {
    Tensor tensor = parse_npy(bytes_of(npy_file("'>i2'", "False", "(2L,)", "\1\2\xFF\xFE", version)));
    EXPECT_THAT(tensor.values<int16_t>(), ElementsAre(258, -2));
  }
}

TEST(Npy, FortranOrderBecomesRowMajor) {
  Tensor tensor = parse_npy(bytes_of(npy_file("'|u1'", "True", "(2, 3, 2)", "agciekbhdjfl")));
  EXPECT_EQ(as_text(tensor.bytes()), "abcdefghijkl");
}

TEST(Npy, RefusalsNameTheCause) {
  EXPECT_THAT(refusal("1,2,3"), HasSubstr("not a .npy file"));
  EXPECT_THAT(refusal("<html>"), HasSubstr("an HTML page"));
  EXPECT_THAT(refusal(npy_file("'<f4'", "False", "(1,)", "1234", 4)), HasSubstr("version 4"));
  EXPECT_THAT(refusal(npy_file("'|O'", "False", "(1,)", "")), HasSubstr("type '|O'"));
  EXPECT_THAT(refusal(npy_file("[('a', '<f4')]", "False", "(1,)", "")), HasSubstr("structured"));
  EXPECT_THAT(refusal(npy_file("'<f4'", "False", "(-1,)", "")), HasSubstr("negative"));
  EXPECT_THAT(refusal(npy_file("'<f4'", "False", "(x,)", "")), HasSubstr("for a size"));
  EXPECT_THAT(refusal(npy_file("'<f4'", "False", "(4294967296, 4294967296)", "")), HasSubstr("limit"));
  EXPECT_THAT(refusal(npy_file("'<f8'", "False", "(2000000000,)", "")), HasSubstr("cut short"));
}

TEST(Npz, ReadsWhatNumPyCompressed) {
  std::vector<NamedTensor> arrays = parse_npz(bytes_of(compressed_npz()));
  ASSERT_EQ(arrays.size(), 1);
  EXPECT_EQ(arrays[0].name, "x");
  EXPECT_THAT(arrays[0].tensor.values<int8_t>(), ElementsAre(1, 2, 3));
}

TEST(Npz, ADamagedByteIsRefusedOrHarmless) {
  for (size_t position = 0; position < compressed_npz().size(); ++position) {
    std::string file = compressed_npz();
    file[position] ^= 0x55;
    error_of([&] {
      for (NamedTensor& array : parse_npz(bytes_of(file))) {
        EXPECT_THAT(array.tensor.values<int8_t>(), ElementsAre(1, 2, 3)) << "byte " << position;
      }
    });
  }
}

}  // namespace
}  // namespace vtakit
