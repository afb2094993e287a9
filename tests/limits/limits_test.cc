// Past each limit of docs/limits.md, the program names the limit, within 2 GB of address space.
#include "../cli/cli_fixture.h"
#include "tests/fuzz/onnx_seeds.h"

namespace vtakit {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

std::string repeated(const std::string& text, int64_t count) {
  std::string all;
  for (int64_t i = 0; i < count; ++i) all += text;
  return all;
}

// Protobuf's encoding, for what ONNX's text syntax cannot say. Messages merge when they are concatenated.
std::string varint(uint64_t value) {
  const auto low = static_cast<char>(value & 127);
  return value < 128 ? std::string(1, low) : static_cast<char>(low | 128) + varint(value >> 7);
}
std::string number_field(int number, uint64_t value) { return varint(number << 3) + varint(value); }
std::string bytes_field(int number, const std::string& bytes) {
  return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}
std::string in_graph(const std::string& fields) { return bytes_field(7, fields); }

std::string model_of(const std::string& graph, int opset = 17) {
  return fuzz::onnx_from_text(fmt::format(R"(<ir_version: 8, opset_import: ["" : {}]> {})", opset, graph));
}

// Each level wraps the text so far, which `pattern` calls {0}. Its number is {1}.
std::string nested(const char* pattern, std::string inner, int levels) {
  for (int level = levels; level > 0; --level)
    inner = fmt::format(fmt::runtime(pattern), inner, level, level + 1);
  return inner;
}

std::string nested_ifs(int levels) {
  const char* branch = R"(v{1} = If(c) <then_branch = t () => (float[2] v{2}) {{ {0} }},
                                        else_branch = e () => (float[2] n{1}) {{ n{1} = Neg(x) }}>)";
  const std::string innermost = fmt::format("v{} = Relu(x)", levels + 1);
  return model_of("g (float[2] x, bool c) => (float[2] v1) { " + nested(branch, innermost, levels) + " }");
}

// From v0 to v`count`.
std::string doublings(int count) {
  std::string nodes;
  for (int k = 0; k < count; ++k) nodes += fmt::format("v{1} = Concat<axis = 0>(v{0}, v{0}) ", k, k + 1);
  return nodes;
}

class Limits : public Cli {
 protected:
  static ProcessResult run_capped(Words words) {
    words.insert(words.begin(), built_program("vtakit"));
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // These reserve terabytes.
    words.insert(words.begin(), {"sh", "-c", R"(ulimit -v 1953125 && exec "$0" "$@")"});
#endif
    return run_process(words);
  }

  static std::string refusal(const Words& words) {
    const ProcessResult result = run_capped(words);
    EXPECT_EQ(result.status, 1) << result.err;
    return result.err;
  }

  std::string saved(const std::string& name, const std::string& content) const {
    write_file(file(name), content);
    return file(name);
  }

  Words compiling(const std::string& model) const {
    return {"compile", saved("model.onnx", model), "-o", file("model.vta")};
  }

  Words replaying(const std::string& memory, int64_t count) const {
    saved("stream/config.json", "{}");
    saved("stream/case.json",
          fmt::format(R"({{"program": {{"address": 0, "count": {}}}, "memory": [{}], "expect": []}})", count,
                      memory));
    return {"replay", file("stream")};
  }

  // Sparse, so that it takes no room on the disk.
  std::string huge_file(const std::string& name, int64_t size_bytes) const {
    fs::resize_file(saved(name, ""), size_bytes);
    return file(name);
  }

  static constexpr const char* kProgramImage = R"({"address": 0, "file": "program.bin"})";
  const std::string relu_ = model_of("g (float[2] x) => (float[2] y) { y = Relu(x) }");
};

TEST_F(Limits, AFileIsRefusedByItsSize) {
  EXPECT_THAT(refusal({"compile", huge_file("model.onnx", int64_t{1} << 31), "-o", file("model.vta")}),
              HasSubstr("larger than the limit"));
  EXPECT_THAT(refusal({"config", huge_file("config.json", (1 << 26) + 1)}),
              HasSubstr("larger than the limit"));
}

TEST_F(Limits, NodesAreCountedBeforeTheyAreParsed) {
  EXPECT_THAT(refusal(compiling(relu_ + in_graph(repeated(repeated(bytes_field(1, ""), 1000), 20'000)))),
              HasSubstr("limit of 1000000 nodes"));
}

TEST_F(Limits, OtherRecordsAreCountedBeforeTheyAreParsed) {
  for (const std::string& record : {bytes_field(5, ""), number_field(3, 0)}) {
    EXPECT_THAT(refusal(compiling(relu_ + in_graph(repeated(repeated(record, 1000), 20'000)))),
                HasSubstr("limit of 16777216 names, attributes and other records"));
  }
}

TEST_F(Limits, RecordsInAGroupOrAFunctionsDefaultAreCountedToo) {
  const std::string records = repeated(repeated(bytes_field(10, ""), 1000), 20'000);
  const std::string group = varint(99 << 3 | 3) + records + varint(99 << 3 | 4);
  for (const std::string& field : {group, bytes_field(25, bytes_field(11, records))})
    EXPECT_THAT(refusal(compiling(relu_ + field)), HasSubstr("limit of 16777216 names"));
}

TEST_F(Limits, ANodeHasFewAttributesAndATensorFewAxes) {
  std::string attributes = "first = 1";
  for (int k = 0; k < 256; ++k) attributes += fmt::format(", a{} = 1", k);
  EXPECT_THAT(
      refusal(compiling(model_of("g (float[2] x) => (float[2] y) { y = Relu<" + attributes + ">(x) }"))),
      HasSubstr("limit of 256 attributes"));
  EXPECT_THAT(refusal(compiling(
                  model_of("g (float[" + repeated("1, ", 16) + "1] x) => (float[N] y) { y = Relu(x) }"))),
              HasSubstr("at most 16 axes"));
}

TEST_F(Limits, SubgraphsNestUpToTheLimit) {
  const ProcessResult at_the_limit = run_capped(compiling(nested_ifs(32)));
  EXPECT_EQ(at_the_limit.status, 0) << at_the_limit.err;
  for (const int levels : {33, 200})
    EXPECT_THAT(refusal(compiling(nested_ifs(levels))), HasSubstr("nested past the limit of 32"));
}

TEST_F(Limits, LoopsThatEachNeedASecondPassDoNotTakeExponentialTime) {
  const char* loop = R"(v{1} = Loop(n, go, x) <body = b (int64 i{1}, bool c{1}, float[N] s{1})
      => (bool c{1}, float[N] w{1}) {{ {0}  w{1} = Concat<axis = 0>(s{1}, v{2}) }}>)";
  EXPECT_THAT(refusal(compiling(model_of("g (float[1] x, int64 n, bool go) => (float[N] v1) { " +
                                         nested(loop, "v31 = Relu(x)", 30) + " }"))),
              HasSubstr("limit of 2048 passes"));
}

TEST_F(Limits, ALoopIsNotRunWhileCompiling) {
  const ProcessResult result = run_capped(compiling(model_of(
      R"(g (float[1] x) => (float[1] y) <int64 n = {9000000000000000000}, bool go = {1}, float[1] w = {1.0}> {
        v = Loop(n, go, w) <body = b (int64 i, bool c, float[1] s) => (bool c, float[1] t) { t = Neg(s) }>
        y = Add(x, v) })")));
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(Limits, ATensorPastTheLimitIsRefusedHoweverItIsMade) {
  for (const char* nodes : {"y = ConstantOfShape(huge)", "y = Expand(one, huge)", "y = Tile(one, huge)",
                            "y = Range(zero, far, step)", "y = ConstantOfShape(overflowing)",
                            "y = Resize(x, , , sizes)", "y = Pad(x, pads)"}) {
    const std::string constants =
        R"(<int64[2] huge = {65536, 32769}, int64[2] overflowing = {4294967296, 4294967296},
        float[1, 1] one = {1.0}, int64 zero = {0}, int64 far = {9000000000000000000}, int64 step = {1},
        int64[4] sizes = {1, 1, 65536, 65536}, int64[8] pads = {0, 0, 0, 0, 0, 0, 65536, 65536}>)";
    EXPECT_THAT(refusal(compiling(
                    model_of("g (float[1, 1, 1, 1] x) => (float[N] y) " + constants + "{" + nodes + "}"))),
                HasSubstr("limit of 2147483648 elements"))
        << nodes;
  }
}

TEST_F(Limits, AConstantThatDoublesAtEachNodeIsNotFoldedAllTheWay) {
  const std::string model = model_of("g () => (float[N] v32) <float[1] v0 = {1.0}> {" + doublings(32) + "}");
  // A large tensor that the file does not hold earns no more folding.
  const std::string sparse =
      bytes_field(1, number_field(2, 3) + number_field(1, 0) + bytes_field(8, "sparse")) +
      bytes_field(2, number_field(2, 7) + number_field(1, 0)) + number_field(3, 1 << 25);
  for (const std::string& more : {std::string(), in_graph(bytes_field(15, sparse))})
    EXPECT_THAT(refusal(compiling(model + more)), HasSubstr("limit of 2147483648 elements"));
}

TEST_F(Limits, SubgraphsShareOneRoomForFolding) {
  const std::string branch = "t () => (float[1] r) { v0 = DequantizeLinear(q, s) " + doublings(22) +
                             " a = Add(v22, x)  r = ReduceMax(a) }";
  std::string nodes = "y0 = Neg(x) ";
  for (int k = 0; k < 6; ++k) {
    nodes += fmt::format("b{0} = If(c) <then_branch = {1}, else_branch = {1}>  y{0} = Add(y{2}, b{0}) ",
                         k + 1, branch, k);
  }
  const ProcessResult result = run_capped(compiling(model_of(
      "g (float[1] x, bool c) => (float[1] y6) <int8[1] q = {1}, float s = {1.0}> {" + nodes + "}")));
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_LT(fs::file_size(file("model.vta")), 1 << 26);  // Each branch's constant takes 2^24 bytes.
}

TEST_F(Limits, WorkThatAConstantsValuesAskForIsLeftToTheRun) {
  const ProcessResult result = run_capped(compiling(model_of(R"(g (float[1] x) => (float[1, 1, 64, 64] y)
      <float[1, 1, 1, 1] image = {1.0}, float[1, 4] box = {0.0, 0.0, 1000000.0, 1000000.0}, int64[1] batch = {0}> {
        r = RoiAlign<output_height = 64, output_width = 64>(image, box, batch)  y = Add(r, x) })")));
  EXPECT_THAT(result.out, HasSubstr("RoiAlign")) << result.err;
}

TEST_F(Limits, ALargeTensorWithinTheLimitIsLeftToTheRun) {
  const ProcessResult result = run_capped(compiling(model_of(R"(g (float[1] x) => (float y)
      <int64[1] size = {1000000000}> { a = ConstantOfShape(size)  b = Add(a, x)  y = ReduceSum<keepdims = 0>(b) })")));
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST_F(Limits, SparseAndExternalTensorsAreAddedUpBeforeAnyIsMade) {
  const std::string floats = number_field(2, 1);
  const std::string sparse =
      bytes_field(15, bytes_field(1, floats + number_field(1, 0)) + number_field(3, 1 << 26));
  EXPECT_THAT(refusal(compiling(relu_ + in_graph(repeated(sparse, 100)))),
              HasSubstr("sparse tensors are past the limit"));

  huge_file("weights", 1 << 30);
  const std::string location = bytes_field(13, bytes_field(1, "location") + bytes_field(2, "weights"));
  const std::string external =
      bytes_field(5, floats + number_field(1, 1 << 28) + location + number_field(14, 1));
  EXPECT_THAT(refusal(compiling(relu_ + in_graph(repeated(external, 100)))),
              HasSubstr("external data is past the limit"));
}

TEST_F(Limits, AOneFlowGraphHasTheSameLimitOfNodes) {
  saved("graph/model.mlir", repeated(repeated("%0 = \"oneflow.relu\"\n", 1000), 1001) + "oneflow.return\n");
  EXPECT_THAT(refusal({"compile", file("graph"), "-o", file("model.vta")}),
              HasSubstr("limit of 1000000 nodes"));
}

TEST_F(Limits, AOneFlowGraphsPoolingWeightsAreAddedUp) {
  std::string text;
  for (int k = 0; k < 200; ++k) {
    text += fmt::format(R"(%y{0} = "oneflow.adaptive_avg_pool2d"(%x) {{op_name = "p{0}"}} : )", k) +
            "(tensor<1x1x1x2048xf32>) -> tensor<1x1x1x2047xf32>\n";
  }
  saved("graph/model.mlir", text + "oneflow.return\n");
  EXPECT_THAT(refusal({"compile", file("graph"), "-o", file("model.vta")}), HasSubstr("limit of 16777216"));
}

TEST_F(Limits, AOneFlowVariableMayNotLinkOutOfItsFolder) {
  saved("graph/model.mlir",
        "%0 = \"oneflow.variable\"() {op_name = \"w\"} : () -> tensor<1xi8>\noneflow.return\n");
  saved("graph/w/meta", "dim: 1");
  fs::create_symlink(saved("outside", "1"), file("graph/w/out"));
  EXPECT_THAT(refusal({"compile", file("graph"), "-o", file("model.vta")}),
              HasSubstr("outside the model's folder"));
}

TEST_F(Limits, AnArchiveIsRefusedByItsDirectory) {
  // Two entries that each claim 3 GiB, then the directory's end.
  std::string entry = "PK\1\2" + std::string(42, 0) + "a.npy";
  entry[27] = '\xc0';
  entry[28] = 5;
  std::string end = "PK\5\6" + std::string(18, 0);
  end[8] = end[10] = 2;
  end[12] = static_cast<char>(2 * entry.size());
  end[16] = 32;
  const std::string archive = "PK\3\4" + std::string(28, 0) + entry + entry + end;
  EXPECT_THAT(refusal({"run", saved("model.onnx", relu_), "--input", saved("x.npz", archive)}),
              HasSubstr("past the limit of 4294967296"));
}

TEST_F(Limits, JsonNestsUpToALimit) {
  const std::string deep = saved("deep.json", std::string(1 << 20, '['));
  EXPECT_THAT(refusal({"config", deep}), HasSubstr("limit of 64 levels"));
  Words words = compiling(relu_);
  words.insert(words.end(), {"--schedules", deep});
  EXPECT_THAT(refusal(words), HasSubstr("limit of 64 levels"));
}

TEST_F(Limits, JsonHasALimitOfValues) {
  EXPECT_THAT(refusal({"config", saved("wide.json", "[" + repeated(repeated("{},", 1000), 20'000) + "]")}),
              HasSubstr("limit of 2097152 values"));
}

TEST_F(Limits, ATensorFileIsRefusedByItsHeader) {
  const auto running_on = [&](const std::string& shape) -> Words {
    const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }\n";
    const std::string npy =
        std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header;
    return {"run", saved("model.onnx", relu_), "--input", saved("x.npy", npy)};
  };
  EXPECT_THAT(refusal(running_on("65536, 65536")), HasSubstr("limit of 2147483648 elements"));
  EXPECT_THAT(refusal(running_on("1000000000, 2")), HasSubstr("cut short"));
}

TEST_F(Limits, AStreamOfTooManyInstructionsIsNotRead) {
  huge_file("stream/program.bin", int64_t{1} << 31);
  EXPECT_THAT(refusal(replaying(kProgramImage, (1 << 23) + 1)), HasSubstr("past the limit of 8,388,608"));
}

TEST_F(Limits, AStreamsFilesAreAddedUpBeforeAnyIsRead) {
  huge_file("stream/program.bin", 1 << 30);
  EXPECT_THAT(refusal(replaying(repeated(kProgramImage + std::string(","), 3), 1)),
              HasSubstr("larger than the limit of 2147483648 bytes"));
}

TEST_F(Limits, AStreamOfTooMuchWorkIsNotRun) {
  // GEMM over micro-ops 0 to 8190, with both loop counters at 16383; then FINISH.
  const uint64_t words[] = {2 | uint64_t{8191} << 21 | uint64_t{16383} << 35 | uint64_t{16383} << 49, 0, 3,
                            0};
  write_file(file("stream/program.bin"), std::as_bytes(std::span(words)));
  EXPECT_THAT(refusal(replaying(kProgramImage, 2)), HasSubstr("past the simulator's limit"));
}

TEST_F(Limits, AVastLayerIsLeftToTheCpuOrRefusedBeforeItIsPlanned) {
  const auto compiling_layer = [&](const std::string& shape, const std::string& layer) {
    return compiling(model_of(fmt::format(R"(g (int8[{}] q) => (int8[N] y) <float s = {{1.0}}, int8 z = {{0}},
        int8[1, 1, 1, 1] w = {{1}}> {{ f = DequantizeLinear(w, s, z)  x = DequantizeLinear(q, s, z)
                                       r = {}  y = QuantizeLinear(r, s, z) }})",
                                          shape, layer)));
  };
  const std::array<std::string, 3> cases[] = {
      {"1, 2000000000", "Add(x, x)", "an axis of 2000000000"},
      {"1, 1, 2, 2", "ConvTranspose<strides = [30000, 30000]>(x, f)", "it enlarges 30000 times"},
      {"1, 1, 1, 1", "MaxPool<kernel_shape = [30000, 30000], pads = [0, 0, 29999, 29999]>(x)",
       "900000000 taps"}};
  for (const auto& [shape, layer, reason] : cases) {
    const ProcessResult result = run_capped(compiling_layer(shape, layer));
    EXPECT_THAT(result.out, HasSubstr(reason)) << result.err;
  }
  EXPECT_THAT(refusal(compiling_layer("1, 1, 40000, 40000", "Conv(x, f)")),
              HasSubstr("1600000000x16 is past the limit"));
}

TEST_F(Limits, ALaunchOfTooManyInstructionsIsNotEmitted) {
  Words words =
      compiling(model_of(R"(g (int8[1, 16, 4096, 4096] q) => (int8[N] y) <float s = {1.0}, int8 z = {0}> {
      x = DequantizeLinear(q, s, z)  r = MaxPool<kernel_shape = [3, 3]>(x)  y = QuantizeLinear(r, s, z) })"));
  const std::string small_buffers = R"({"LOG_INP_BUFF_SIZE": 8, "LOG_ACC_BUFF_SIZE": 9})";
  words.insert(words.end(), {"--config", saved("config.json", small_buffers)});
  EXPECT_THAT(refusal(words), HasSubstr("limit of 8388608 instructions"));
}

}  // namespace
}  // namespace vtakit
