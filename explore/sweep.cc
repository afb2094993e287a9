#include "explore/sweep.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "explore/journal.h"
#include "explore/output.h"
#include "explore/search.h"
#include "runtime/exec/thread_pool.h"
#include "support/text.h"

namespace vtakit::explore {
namespace {

// A search spends a quarter of its budget at random, and the rest in rounds. Their sizes ignore the number of
// workers, as the results must.
constexpr int64_t kSmallestRound = 16;
constexpr int64_t kRoundsInBudget = 16;

int pool_size(int64_t threads) {
  return static_cast<int>(std::clamp<int64_t>(threads, 1, runtime::kMaxThreads));
}

class Sweep {
 public:
  Sweep(std::span<const Model> models, const Space& space, const SweepOptions& options,
        const Workers& workers)
      : models_(models), space_(space), options_(options), workers_(workers) {
    results_.axes = space.axes();
    results_.notes = space.notes();
    for (const Model& model : models) results_.models.push_back(model.name());
    results_.assumptions = {default_host(), options.energy};
  }

  Results run() && {
    const auto full_limit = static_cast<double>(options_.budget.value_or(kLargestFullSweep));
    space_.size() <= full_limit ? measure_all() : search(options_.budget.value_or(kDefaultBudget));
    std::ranges::sort(results_.points, {}, &Point::coordinates);
    mark_pareto(results_);
    if (options_.confirm > 0) {
      // The RTL takes long and may not build, so the figures do not wait for it.
      write_results(options_.output, results_);
      confirm();
    }
    write_results(options_.output, results_,
                  sweep_page(results_, models_, pool_size(options_.report_threads)));
    return std::move(results_);
  }

 private:
  void measure_all() {
    add_points(space_.all_points());
    const int64_t valid =
        std::ranges::count_if(results_.points, [](const Point& point) { return point.config.has_value(); });
    require(valid > 0, "no point of the space is a valid config. At the first: {}",
            results_.points[0].rows[0].reason);
    progress_.total = valid * std::ssize(models_);
    measure_points_from(0);
  }

  void search(int64_t budget) {
    Search search(space_, options_.seed);
    progress_.total = budget * std::ssize(models_);
    for (int64_t done = 0; done < budget; done = std::ssize(results_.points)) {
      const int64_t round = std::max(done == 0 ? budget / 4 : budget / kRoundsInBudget, kSmallestRound);
      const std::vector<Coordinates> points = search.propose(std::min(round, budget - done), leaders());
      if (points.empty()) break;
      add_points(points);
      measure_points_from(done);
    }
    require(!results_.points.empty(), "the search found no point that is valid and fits. At the first: {}",
            search.first_objection());
  }

  // The models' Pareto points: each model's fastest, then each one's second fastest, and so on.
  std::vector<Coordinates> leaders() {
    mark_pareto(results_);
    std::set<std::pair<int, size_t>> by_place;
    for (size_t model = 0; model < models_.size(); ++model) {
      int place = 0;
      for (const size_t number : results_.ranking(model)) {
        if (results_.points[number].rows[model].pareto) by_place.emplace(place++, number);
      }
    }
    std::vector<Coordinates> points;
    points.reserve(by_place.size());
    for (const auto& [place, number] : by_place) points.push_back(results_.points[number].coordinates);
    return points;
  }

  void add_points(const std::vector<Coordinates>& points) {
    for (const Coordinates& point : points)
      results_.points.push_back(make_point(space_, point, models_.size()));
  }

  void measure_points_from(int64_t first) {
    std::vector<Job> jobs;
    std::vector<Point*> points;
    for (Point& point : std::span(results_.points).subspan(first)) {
      for (size_t model = 0; point.config && model < models_.size(); ++model) {
        jobs.push_back({model, *point.config});
        points.push_back(&point);
      }
    }
    const std::vector<Measurement> measured = measure(jobs);
    for (size_t job = 0; job < jobs.size(); ++job)
      fill_row(points[job]->rows[jobs[job].model], *points[job], measured[job], results_);
  }

  void confirm() {
    std::vector<Job> jobs;
    std::vector<Row*> rows;
    for (size_t model = 0; model < models_.size(); ++model) {
      const std::vector<size_t> ranking = results_.ranking(model);
      for (const size_t number :
           std::span(ranking).first(std::min<size_t>(options_.confirm, ranking.size()))) {
        jobs.push_back({model, *results_.points[number].config, true});
        rows.push_back(&results_.points[number].rows[model]);
      }
    }
    progress_ = {.on_rtl = true, .total = std::ssize(jobs)};
    const std::vector<Measurement> measured = measure(jobs);
    for (size_t job = 0; job < jobs.size(); ++job) rows[job]->rtl_cycles = measured[job].cycles;
  }

  // From the journal, after the workers have filled in what it lacks.
  std::vector<Measurement> measure(std::span<const Job> jobs) {
    if (!journal_) journal_.emplace(options_.output / kJournalFile);
    const auto key_of = [&](const Job& job) {
      return Journal::key_of(models_[job.model], job.config, job.on_rtl);
    };
    std::vector<Job> missing;
    std::ranges::copy_if(jobs, std::back_inserter(missing),
                         [&](const Job& job) { return journal_->find(key_of(job)) == nullptr; });
    progress_.resumed += std::ssize(jobs) - std::ssize(missing);
    advance(std::ssize(jobs) - std::ssize(missing));

    std::mutex mutex;
    workers_(missing, [&](size_t job, const Measurement& measurement) {
      const std::string key = key_of(missing.at(job));
      const std::scoped_lock lock(mutex);
      journal_->add(key, measurement);
      advance(1);
    });
    std::vector<Measurement> measurements;
    for (const Job& job : jobs) {
      const Measurement* found = journal_->find(key_of(job));
      require(found != nullptr, "the workers left a point unmeasured; run the sweep again to resume it");
      measurements.push_back(*found);
    }
    return measurements;
  }

  void advance(int64_t jobs) {
    progress_.done += jobs;
    if (options_.on_progress) options_.on_progress(progress_);
  }

  std::span<const Model> models_;
  const Space& space_;
  const SweepOptions& options_;
  const Workers& workers_;
  std::optional<Journal> journal_;  // Opened late, so that a useless space leaves no files.
  Results results_;
  Progress progress_;
};

}  // namespace

Workers local_workers(std::span<const Model> models, int64_t threads) {
  return [models, threads](std::span<const Job> jobs, const Deliver& deliver) {
    runtime::ThreadPool pool(pool_size(threads));
    pool.for_each(std::ssize(jobs), pool.size(), [&](int64_t index, int /*thread*/) {
      const Job& job = jobs[index];
      deliver(index, models[job.model].measure(job.config, job.on_rtl));
    });
  };
}

Results sweep(std::span<const Model> models, const Space& space, const SweepOptions& options,
              const Workers& workers) {
  require(!models.empty(), "a sweep needs a model");
  require(!options.output.empty(), "a sweep needs a folder for its results");
  const int64_t budget = options.budget.value_or(1);
  require(budget >= 1 && budget <= kMaxBudget, "the budget is {} points; it must be from 1 to {}",
          with_commas(budget), with_commas(kMaxBudget));
  require_sweep_folder(options.output);
  return Sweep(models, space, options, workers).run();
}

}  // namespace vtakit::explore
