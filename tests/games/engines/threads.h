// The ways in which an engine's threads hand work to each other.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "systems.h"

// Engines end with _exit, so no thread is ever joined.
inline void start_thread(const std::string &name, std::function<void()> body) {
    std::thread([name, body = std::move(body)] {
        pthread_setname_np(pthread_self(), name.c_str());
        body();
    }).detach();
}

template <typename Item> class Queue {
  public:
    explicit Queue(size_t room) : room(room) {}

    OUT_OF_LINE void put(Item item) {
        std::unique_lock lock(mutex);
        has_room.wait(lock, [&] { return items.size() < room; });
        items.push_back(std::move(item));
        has_item.notify_one();
    }

    OUT_OF_LINE Item take() {
        std::unique_lock lock(mutex);
        has_item.wait(lock, [&] { return !items.empty(); });
        return pop();
    }

    bool try_take(Item &item) {
        std::unique_lock lock(mutex);
        if (items.empty()) {
            return false;
        }
        item = pop();
        return true;
    }

  private:
    Item pop() {
        Item item = std::move(items.front());
        items.pop_front();
        has_room.notify_one();
        return item;
    }

    size_t room;
    std::mutex mutex;
    std::condition_variable has_item, has_room;
    std::deque<Item> items;
};

class Jobs {
  public:
    using Job = std::function<void()>;

    void start(int workers) {
        for (int number = 0; number < workers; number++) {
            start_thread("Worker " + std::to_string(number), [this] {
                for (;;) {
                    run(queue.take());
                }
            });
        }
    }

    void add(Job job) {
        pending++;
        queue.put(std::move(job));
    }

    // Its name does not tell that it waits.
    OUT_OF_LINE void complete(const std::string &how) {
        if (how == "spin" || how == "yield") {
            bool yields = how == "yield";
            while (pending > 0) {
                if (yields) {
                    sched_yield();
                }
            }
            return;
        }
        for (Job job; how == "help" && queue.try_take(job);) {
            run(job);
        }
        std::unique_lock lock(mutex);
        is_done.wait(lock, [&] { return pending == 0; });
    }

  private:
    void run(const Job &job) {
        job();
        std::unique_lock lock(mutex);
        if (--pending == 0) {
            is_done.notify_all();
        }
    }

    Queue<Job> queue{64};
    std::atomic<int> pending{0};
    std::mutex mutex;
    std::condition_variable is_done;
};
