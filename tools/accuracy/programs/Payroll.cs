// SPDX-License-Identifier: GPL-2.0
// Virtual calls, generic collections, iterators, formatting, and an exception now and then.
using System;
using System.Collections.Generic;

abstract class Worker {
	public readonly List<Worker> Reports = new List<Worker>();
	public string Name;
	public abstract double Pay(int week);

	public IEnumerable<Worker> Team() {
		yield return this;
		foreach (var report in Reports)
			foreach (var worker in report.Team())
				yield return worker;
	}
}

class Hourly : Worker {
	public override double Pay(int week) {
		int hours = (Name.GetHashCode() ^ week) & 127;

		if (hours == 0)
			throw new InvalidOperationException(Name);
		return Math.Min(hours, 40) * 21.5;
	}
}

class Manager : Worker {
	public override double Pay(int week) => 900 + 40 * Math.Sqrt(Reports.Count + week % 3);
}

static class Payroll {
	static Worker Hire(string name, int levels) {
		Worker worker = levels > 0 ? (Worker)new Manager() : new Hourly();

		worker.Name = name;
		for (int i = 0; i < levels; i++)
			worker.Reports.Add(Hire(name + "." + i, levels - 1));
		return worker;
	}

	static void Main() {
		for (int week = 0; ; week++) {
			var slips = new SortedDictionary<string, string>(StringComparer.Ordinal);

			foreach (var worker in Hire("w", 4).Team()) {
				try {
					slips[worker.Name] = worker.Pay(week).ToString("F2");
				} catch (InvalidOperationException) {
					slips.Remove(worker.Name);
				}
			}
		}
	}
}
