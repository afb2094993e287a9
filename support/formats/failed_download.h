// Names what a download or a checkout leaves in place of the file that was wanted.
#pragma once

#include <string_view>

namespace vtakit {

// Fails on an empty file, a Git LFS or git-annex pointer, or a web server's page. It looks only at
// the start, so a binary format's reader calls it after refusing the content.
void refuse_failed_download(std::string_view content);

}  // namespace vtakit
