// The files of --report and --trace, which `compile` and `run` share.
#pragma once

#include "cli/command.h"
#include "report/model_report.h"

namespace vtakit::cli {

struct ReportFiles {
  std::string report;
  std::string trace;
};

// Whether a report of this name is a page, and not JSON.
bool is_html(const std::filesystem::path& path);

Flag report_flag(ReportFiles& target);
Flag trace_flag(ReportFiles& target);

// `config` is what --config gave. If it names a board, a page says which changes would still fit.
void write_report_files(const ReportFiles& files, const ModelReport& report, const std::string& model,
                        const std::string& config);

}  // namespace vtakit::cli
