#include <utility>

#include "modules.h"
#include "runtime/module/module_file.h"
#include "tests/testing/fixtures.h"
#include "vtakit/vtakit.h"

namespace vtakit::runtime {
namespace {

using testing::HasSubstr;

class CApi : public testing::Test {
 protected:
  CApi() {
    write_module(path_, host_module());
    session_ = vtakit_open(path_.c_str(), nullptr, 0);
  }
  ~CApi() override { vtakit_close(session_); }

  const ScratchDir scratch_;
  const std::string path_ = scratch_ / "exp.vta";
  vtakit_session* session_;
  const std::array<float, 8> zeros_{};
  const std::array<int64_t, 2> shape_{2, 4};
  vtakit_tensor input_{"x", VTAKIT_FLOAT32, 2, shape_.data(), zeros_.data(), sizeof zeros_};
  vtakit_tensor output_{};
};

TEST_F(CApi, DescribesAndRunsAModule) {
  EXPECT_EQ(vtakit_input_count(session_), 1);
  EXPECT_EQ(vtakit_output_count(session_), 1);
  vtakit_tensor description{};
  ASSERT_EQ(vtakit_input(session_, 0, &description), 0);
  EXPECT_STREQ(description.name, "x");
  EXPECT_EQ(description.size_bytes, 16);

  ASSERT_EQ(vtakit_run(session_, &input_, 1), 0) << vtakit_last_error();
  ASSERT_EQ(vtakit_output(session_, 0, &output_), 0);
  EXPECT_EQ(output_.shape[0], 2);
  EXPECT_EQ(static_cast<const float*>(output_.data)[7], 4.5F);
}

TEST_F(CApi, MoreRowsAreRefusedWhereTheyInteract) {
  Module module = host_module();
  module.inputs[0].rows_interact = true;
  write_module(path_, module);
  vtakit_close(std::exchange(session_, vtakit_open(path_.c_str(), nullptr, 0)));
  EXPECT_EQ(vtakit_run(session_, &input_, 1), -1);
  EXPECT_THAT(vtakit_last_error(), HasSubstr("affect one another"));
}

TEST_F(CApi, MistakesGiveAStatusAndAMessage) {
  const auto failure = [](int status) { return status == -1 ? vtakit_last_error() : "no failure"; };
  EXPECT_THAT(failure(vtakit_output(session_, 0, &output_)), HasSubstr("until vtakit_run"));
  EXPECT_THAT(failure(vtakit_input(session_, 1, &output_)), HasSubstr("no input 1"));
  EXPECT_THAT(failure(vtakit_run(nullptr, &input_, 1)), HasSubstr("session is NULL"));
  EXPECT_THAT(failure(vtakit_run(session_, nullptr, 0)), HasSubstr("takes 1 input"));
  input_.size_bytes = 4;
  EXPECT_THAT(failure(vtakit_run(session_, &input_, 1)), HasSubstr("takes 32 bytes"));
  EXPECT_EQ(vtakit_open("missing.vta", "sim", 1), nullptr);
  EXPECT_THAT(vtakit_last_error(), HasSubstr("missing.vta"));
  EXPECT_EQ(vtakit_open(path_.c_str(), "abacus", 1), nullptr);
  EXPECT_THAT(vtakit_last_error(), HasSubstr("abacus"));
}

}  // namespace
}  // namespace vtakit::runtime
