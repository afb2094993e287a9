#include "support/table.h"

#include "support/terminal.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

TEST(Table, AlignsColumnsAndLeavesOutBlankOnes) {
  Table table({"layer", "reason", ">cycles"});
  table.add_row({"größe", "", "7"});
  table.add_row({"two\nlines", "", "1,000,000"});
  EXPECT_EQ(table.to_string(),
            "layer         cycles\n"
            "größe              7\n"
            "two lines  1,000,000\n");
}

TEST(Printable, SpellsOutWhatCouldSteerATerminalAndKeepsAllOtherText) {
  EXPECT_EQ(printable("größe 猫 🙂\tend\r\n"), "größe 猫 🙂\tend\n");
  EXPECT_EQ(printable("\x1b[2J\r\x7f"), R"(\x1b[2J\x0d\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \x9b"), R"(\xc2\x9b \x9b)");          // CSI, in UTF-8 and bare
  EXPECT_EQ(printable("\xc0\x9b \xe7\x8c"), R"(\xc0\x9b \xe7\x8c)");  // an overlong ESC, and half a character
}

}  // namespace
}  // namespace vtakit
