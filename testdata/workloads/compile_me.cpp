// Work for a compiler: the templates take clang++ -O2 a few seconds, on deep and varied stacks.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>
#include <string>
#include <vector>

void rank_words() {
    const std::regex word("[a-z]+");
    std::map<std::string, int> counts;
    for (std::string line; std::getline(std::cin, line);) {
        std::for_each(std::sregex_iterator(line.begin(), line.end(), word), std::sregex_iterator(),
                      [&](const std::smatch &match) { counts[match.str()]++; });
    }
    std::vector<std::pair<std::string, int>> ranking(counts.begin(), counts.end());
    std::stable_sort(ranking.begin(), ranking.end(),
                     [](const auto &a, const auto &b) { return a.second > b.second; });
    for (const auto &[text, count] : ranking) {
        std::cout << count << ' ' << text << '\n';
    }
}
