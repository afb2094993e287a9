#include "runtime/exec/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <system_error>

namespace vtakit::runtime {
namespace {

// Kernels follow one another within microseconds, which is less than it takes to wake a sleeping thread.
constexpr std::chrono::microseconds kSpinTime{200};

int await_change(const std::atomic<int>& value, int old) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (value == old && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  value.wait(old);
  return value;
}

}  // namespace

int available_threads() {
  cpu_set_t processors;
  return ::sched_getaffinity(0, sizeof processors, &processors) == 0 ? CPU_COUNT(&processors) : 1;
}

ThreadPool::ThreadPool(int threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error&) {
    helpers_.shrink_to_fit();  // The system allows no more threads: work with those that started.
  }
}

ThreadPool::~ThreadPool() {
  announce(nullptr);
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::for_each(int64_t count, int threads, const Task& task) {
  Job job{task, count, threads};
  if (std::min<int64_t>({count, threads, size()}) <= 1 || busy_.exchange(true)) {
    job.work(0);
  } else {
    announce(&job);
    job.work(0);
    for (int left = working_helpers_; left > 0;) left = await_change(working_helpers_, left);
    busy_ = false;
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

void ThreadPool::Job::work(int thread) {
  if (thread >= threads) return;
  for (int64_t index = next_index++; index < count; index = next_index++) {
    try {
      task(index, thread);
    } catch (...) {
      next_index = count;
      const std::scoped_lock lock(failure_mutex);
      if (index < failed_index) failure = std::current_exception();
      failed_index = std::min(failed_index, index);
    }
  }
}

void ThreadPool::serve(int thread) {
  for (int seen = await_change(generation_, 0); job_ != nullptr; seen = await_change(generation_, seen)) {
    job_->work(thread);
    if (--working_helpers_ == 0) working_helpers_.notify_one();
  }
}

void ThreadPool::announce(Job* job) {
  job_ = job;
  working_helpers_ = size() - 1;
  ++generation_;
  generation_.notify_all();
}

}  // namespace vtakit::runtime
