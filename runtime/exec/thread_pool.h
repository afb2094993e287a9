// Threads that wait for short parallel loops.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace vtakit::runtime {

inline constexpr int kMaxThreads = 256;

// The processors that this process may use.
int available_threads();

class ThreadPool {
 public:
  // `thread` is below size(), and no two tasks have the same one at once.
  using Task = std::function<void(int64_t index, int thread)>;

  // The caller counts as one of the threads.
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return static_cast<int>(helpers_.size()) + 1; }
  bool idle() const { return !busy_; }

  // Runs the task for each index below `count`, on the first `threads` threads. After an exception no task
  // starts, and that of the lowest index is raised here. A call from inside a task runs on its own thread.
  void for_each(int64_t count, int threads, const Task& task);

 private:
  struct Job {
    const Task& task;
    int64_t count;
    int threads;
    std::atomic<int64_t> next_index = 0;
    std::mutex failure_mutex;
    int64_t failed_index = INT64_MAX;
    std::exception_ptr failure;

    void work(int thread);
  };

  void serve(int thread);
  void announce(Job* job);

  std::atomic<bool> busy_ = false;
  Job* job_ = nullptr;  // Null tells the helpers to end.
  std::atomic<int> generation_ = 0;
  std::atomic<int> working_helpers_ = 0;
  std::vector<std::thread> helpers_;
};

}  // namespace vtakit::runtime
