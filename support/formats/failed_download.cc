#include "support/formats/failed_download.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace vtakit {

void refuse_failed_download(std::string_view content) {
  constexpr std::string_view kMarkAndSpaces = "\xEF\xBB\xBF \t\r\n";
  content.remove_prefix(std::min(content.find_first_not_of(kMarkAndSpaces), content.size()));
  require(!content.empty(), "the file is empty");
  require(!content.starts_with("version https://git-lfs"),
          "this is a Git LFS pointer, not the file itself: run `git lfs pull`");
  const std::string start = to_upper(content.substr(0, 1024));
  const auto has = [&](std::string_view word) { return start.find(word) != std::string::npos; };
  require(!start.starts_with("/ANNEX/OBJECTS/") && !(start.starts_with('.') && has(".GIT/ANNEX/OBJECTS/")),
          "this is a git-annex pointer, not the file itself: run `git annex get`");
  if (!start.starts_with('<')) return;
  require(!has("<!DOCTYPE HTML") && !has("<HTML") && !has("<HEAD") && !has("<BODY"),
          "this is an HTML page: download the raw file, not the page that shows it");
  require(!start.starts_with("<?XML"), "this is an XML file, such as a server sends when a download fails");
}

}  // namespace vtakit
