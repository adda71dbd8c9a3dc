// Only compiled, for its names: a coroutine, template lambdas and constraints.
#if __cplusplus >= 202002L
#include <concepts>
#include <coroutine>

struct Task {
    struct promise_type {
        Task get_return_object() { return {}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
};

Task stream_level(int parts) {
    while (parts-- > 0) {
        co_await std::suspend_always{};
    }
}

template <std::integral T>
    requires(sizeof(T) > 1)
T step(T value) {
    return value + 1;
}

int draw() {
    auto sum = []<typename... T>(T... values) { return (values + ...); };
    return sum(step(1), 2);
}
#endif
