// SPDX-License-Identifier: GPL-2.0
// Counts words without end, in 30 fibers that take turns.
#include <boost/context/fiber.hpp>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using boost::context::fiber;

[[gnu::noinline]] static size_t count(const std::string &line, fiber &scheduler)
{
	std::map<std::string, int> counts;
	std::istringstream words(line);

	for (std::string word; words >> word;)
		if (++counts[word] > 1)
			throw std::invalid_argument(word);
	scheduler = std::move(scheduler).resume();
	return counts.size();
}

int main()
{
	std::vector<std::string> lines;
	std::vector<fiber> fibers;
	std::ifstream file("words");
	size_t next = 0, total = 0;

	for (std::string line; std::getline(file, line);)
		lines.push_back(line);
	for (int i = 0; i < 30; i++)
		fibers.emplace_back([&](fiber &&scheduler) -> fiber {
			for (;;) {
				try {
					total += count(lines[next++ % lines.size()], scheduler);
				} catch (const std::invalid_argument &) {
					total = 0;
				}
			}
		});
	for (;;)
		for (fiber &each : fibers)
			each = std::move(each).resume();
}
