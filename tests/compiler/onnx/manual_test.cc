// The tables of docs/operators.md come from the code. With VTAKIT_UPDATE_DOCS set, this test writes them.
#include <cstdlib>

#include "compiler/frontend/source/rewrites.h"
#include "support/files.h"
#include "support/text.h"
#include "tests/testing/fixtures.h"

namespace vtakit {
namespace {

std::string shaping_inputs(const ops::Operator& entry) {
  Texts positions;
  for (int k = 0; k < std::min(entry.max_inputs, 32); ++k) {
    if ((entry.shaping_inputs & ops::only_input(k)) != 0) positions.push_back(std::to_string(k));
  }
  return join(positions, ", ");
}

std::string tables() {
  std::string text =
      "\n### In the graph\n\n| Operator | Attributes | Inputs that fix a shape or an axis |\n|---|---|---|\n";
  Texts plain;
  for (const ops::Operator& entry : ops::all_operators()) {
    const std::string name = std::string(entry.name) + (entry.is_view ? " (view)" : "");
    if (entry.attributes.empty() && entry.shaping_inputs == 0) {
      plain.push_back(name);
    } else {
      text += fmt::format("| {} | {} | {} |\n", name, entry.attributes, shaping_inputs(entry));
    }
  }
  text += fmt::format("\nWith neither: {}.\n", join(plain, ", "));
  text += "\n### Rewritten at import\n\n| Operator | Becomes, or gets |\n|---|---|\n";
  // Operators that become the same share a row.
  std::vector<std::pair<Texts, std::string_view>> rows;
  for (const importer::Rewrite& rewrite : importer::all_rewrites()) {
    auto row = std::ranges::find(rows, rewrite.becomes, [](const auto& each) { return each.second; });
    if (row == rows.end()) row = rows.insert(row, {{}, rewrite.becomes});
    row->first.emplace_back(rewrite.name);
  }
  for (const auto& [names, becomes] : rows) text += fmt::format("| {} | {} |\n", join(names, ", "), becomes);
  return text;
}

TEST(Manual, ListsTheOperatorsThatTheCodeHas) {
  constexpr std::string_view kMarker = "<!-- The rest is generated from the code. -->\n";
  const std::filesystem::path path = source_dir() / "docs/operators.md";
  const std::string page = read_text_file(path);
  ASSERT_NE(page.find(kMarker), std::string::npos);
  const std::string current = page.substr(0, page.find(kMarker) + kMarker.size()) + tables();
  if (std::getenv("VTAKIT_UPDATE_DOCS") != nullptr) write_file(path, current);
  EXPECT_EQ(read_text_file(path), current) << "run this test with VTAKIT_UPDATE_DOCS=1";
}

}  // namespace
}  // namespace vtakit
