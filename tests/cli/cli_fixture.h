// Drives the programs of build/bin as a user would.
#pragma once

#include <nlohmann/json.hpp>

#include "support/files.h"
#include "support/formats/json.h"
#include "support/formats/npy.h"
#include "support/process.h"
#include "tests/testing/fixtures.h"

namespace vtakit {

class Cli : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  static ProcessResult start(const std::string& program, Words words) {
    words.insert(words.begin(), built_program(program));
    return run_process(words);
  }

  // What a successful run prints.
  static std::string output_of(const Words& words) {
    const ProcessResult result = start("vtakit", words);
    require(result.status == 0, "vtakit ended with status {}: {}", result.status, result.err);
    EXPECT_EQ(result.err, "");
    return result.out;
  }

  // The message of a run that must end with `status`.
  static std::string complaint(int status, const Words& words) {
    const ProcessResult result = start("vtakit", words);
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  Json report_of(Words words) const {
    words.insert(words.end(), {"--report", file("report.json")});
    output_of(words);
    return read_json_file(file("report.json"));
  }

  // In a folder whose name has a space and another script.
  std::string file(const std::string& name) const { return scratch_ / "мои files" / name; }

 private:
  ScratchDir scratch_;
};

}  // namespace vtakit
