#include "explore/output.h"

#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "explore/results_csv.h"
#include "report/html.h"
#include "support/drafts.h"
#include "support/text.h"

namespace vtakit::explore {
namespace {

namespace fs = std::filesystem;

Json point_data(const Results& results, size_t number, size_t model) {
  const Point& point = results.points[number];
  const Row& row = point.rows[model];
  Json data{{"number", number},
            {"settings", results.settings_of(point)},
            {"status", row.status_name()},
            {"reason", row.reason}};
  if (row.status != Status::kOk) return data;
  data.update({{"fits", point.fits},
               {"pareto", row.pareto},
               {"cycles", row.measured.cycles},
               {"ms", row.sample_ms},
               {"latency", row.latency_ms()},
               {"hostShare", row.host_share()},
               {"arrayUse", row.array_use},
               {"energy", row.energy_microjoules},
               {"lut", point.resources.luts},
               {"dsp", point.resources.dsps},
               {"bram", point.resources.block_rams}});
  if (row.rtl_cycles) data.update({{"rtlCycles", *row.rtl_cycles}, {"rtlError", row.rtl_error()}});
  return data;
}

Json model_data(const Results& results, size_t index, const Model& model, int threads) {
  Json data{{"name", model.name()}, {"points", Json::array()}};
  for (size_t number = 0; number < results.points.size(); ++number)
    data["points"].push_back(point_data(results, number, index));
  const std::vector<size_t> ranking = results.ranking(index);
  if (ranking.empty()) return data;

  const Point& fastest = results.points[ranking[0]];
  const Row& row = fastest.rows[index];
  const Facts facts{{"The host's time, estimated", fmt::format("{:.3g} ms", row.host_ms)},
                    {"Energy, estimated", fmt::format("{:.3g} mJ a sample", 1e-3 * row.energy_microjoules)}};
  const placement::Placement placed = model.place(*fastest.config);
  data["fastest"] = ranking[0];
  data["design"] =
      design_section(design_of(placed, *fastest.config), facts, results.assumptions.board, threads);
  return data;
}

Facts sweep_facts(const Results& results) {
  const auto& [board, host, energy] = results.assumptions;
  Facts facts{{"Points", with_commas(std::ssize(results.points))}};
  if (board) facts.emplace_back("Board", fmt::format("{} ({})", board->title, board->part));
  facts.emplace_back("Host, at assumed rates",
                     fmt::format("{} x {} at {} MHz", host.cores, host.name, host.mhz));
  facts.emplace_back("Energy costs in pJ", to_string(energy));
  if (const auto best = results.best_for_all(); best && results.models.size() > 1) {
    facts.emplace_back("Best for all the models",
                       fmt::format("point {}: {}", *best, summarize(*results.points[*best].config)));
  }
  return facts;
}

bool is_point_file(const fs::path& path) {
  return fnmatch("point_+([0-9]).json", path.filename().c_str(), FNM_EXTMATCH) == 0;
}

}  // namespace

bool is_written_by_sweep(const fs::path& folder, const fs::path& file) {
  std::error_code ignored;
  const fs::path place = fs::canonical(file, ignored);
  if (fs::equivalent(place.parent_path(), folder / "pareto", ignored)) return is_point_file(place);
  const std::set<fs::path> names{"results.csv", "best.json", "report.html", "journal.txt"};
  return fs::equivalent(place.parent_path(), folder, ignored) && names.contains(place.filename());
}

void write_tables(const fs::path& folder, const Results& results) {
  Drafts drafts;
  drafts.add(folder / "results.csv", to_csv(results));
  std::set<fs::path> written;
  const auto write_config = [&](const fs::path& path, size_t number) {
    drafts.add(path, config_to_json(*results.points[number].config).dump(2) + "\n");
    written.insert(path);
  };
  for (size_t number = 0; number < results.points.size(); ++number) {
    if (std::ranges::any_of(results.points[number].rows, &Row::pareto))
      write_config(folder / "pareto" / fmt::format("point_{}.json", number), number);
  }
  if (const auto best = results.best_for_all()) write_config(folder / "best.json", *best);
  drafts.commit();

  std::vector<fs::path> ours{folder / "best.json"};
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder / "pareto", ignored)) {
    if (is_point_file(entry)) ours.push_back(entry);
  }
  for (const fs::path& path : ours) {
    if (!written.contains(path)) fs::remove(path, ignored);
  }
}

void write_sweep_report(const fs::path& folder, const Results& results, std::span<const Model> models,
                        int threads) {
  Json sweep{{"facts", Json::array()}, {"keys", Json::array()}};
  for (const auto& [label, value] : sweep_facts(results))
    sweep["facts"].push_back(Json::array({label, value}));
  for (const Axis& axis : results.axes) sweep["keys"].push_back(axis.key);
  for (size_t index = 0; index < models.size(); ++index)
    sweep["models"].push_back(model_data(results, index, models[index], threads));
  const std::optional<Board>& board = results.assumptions.board;
  write_page(folder / "report.html", {{"title", board ? "Designs for the " + board->title : "Design space"},
                                      {"sweep", std::move(sweep)}});
}

}  // namespace vtakit::explore
