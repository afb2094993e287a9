// The estimate of resources.
#include "hardware/resources/resources.h"

#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

TEST(Resources, EachExtensionHasACost) {
  const Resources base = estimate_resources({});
  for (const auto& [name, enabled] : kExtensionSwitches) {
    Config config;
    config.extensions.*enabled = true;
    EXPECT_GT(estimate_resources(config).luts, base.luts) << name;
  }
}

}  // namespace
}  // namespace vtakit
