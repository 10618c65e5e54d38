// SPDX-License-Identifier: GPL-2.0
// Merges trees without end. A new continuation walks each, and yields from within its recursion.
#include <algorithm>
#include <boost/context/continuation.hpp>
#include <memory>
#include <random>
#include <regex>
#include <string>
#include <vector>

using boost::context::continuation;

struct Tree {
	std::string key;
	std::unique_ptr<Tree> left, right;
};

static void insert(std::unique_ptr<Tree> &tree, const std::string &key)
{
	if (!tree)
		tree.reset(new Tree{ key, nullptr, nullptr });
	else
		insert(key < tree->key ? tree->left : tree->right, key);
}

static void walk(const Tree *tree, std::string &out, continuation &reader)
{
	static const std::regex pair("(\\d)\\1");

	if (!tree)
		return;
	walk(tree->left.get(), out, reader);
	if (std::regex_search(tree->key, pair)) {
		out = tree->key;
		reader = reader.resume();
	}
	walk(tree->right.get(), out, reader);
}

int main()
{
	for (std::mt19937 chance;;) {
		std::vector<std::string> found;
		std::string key;
		auto walker = boost::context::callcc([&](continuation &&reader) {
			std::unique_ptr<Tree> tree;

			for (int i = 0; i < 100; i++)
				insert(tree, std::to_string(chance() % 100000));
			walk(tree.get(), key, reader);
			return std::move(reader);
		});

		for (; walker; walker = walker.resume())
			found.emplace_back(key.rbegin(), key.rend());
		std::stable_sort(found.begin(), found.end());
	}
}
