// SPDX-License-Identifier: GPL-2.0
// The script inside a flame graph: zoom, search, inversion and the details of a frame.
//
// The picture is complete without it, at a fixed size. The script draws it anew from all
// stacks, for the window's size. layOut() and rowHeights() follow their namesakes in
// flame_graph.py. Names come from the profiled programs, so they only ever become text nodes.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const picture = document.documentElement;
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const size = data.sizes;

// A stack is stored as the number of places that it shares with the one before, then its other
// places. A place is a line of a function.
let previous = [];
const stacks = data.stacks.map((entry, index) => {
	previous = previous.slice(0, entry[0]).concat(entry.slice(1));
	return {places: previous, weight: data.weights[index], before: data.before[index] ?? 0};
});
const functions = data.functions.map(([name, kind, color]) => ({name, kind, color}));
const places = data.places.map(([index, file, source, line]) => (
	{function: functions[index], file: data.files[file], source: data.files[source], line}));
const ALL = {name: "all", kind: "task", color: data.colors.task};
const NARROW = {name: "narrow frames", kind: "narrow", color: data.colors.narrow};

const view = {root: null, focus: null, inverted: false, allRows: false, matches: null};

function sum(list, value) {
	return list.reduce((total, item) => total + value(item), 0);
}

// A node is a frame of the picture: the stacks whose first @depth functions are the same.
function makeNode(func, parent, depth, members) {
	return {function: func, parent, depth, stacks: members, children: null,
		weight: sum(members, stack => stack.weight),
		before: sum(members, stack => stack.before)};
}

function placeAt(stack, depth) {
	return places[stack.places[view.inverted ? stack.places.length - 1 - depth : depth]];
}

// Only what is drawn is ever grouped, so that a large profile opens quickly.
function childrenOf(node) {
	if (!node.children) {
		const groups = new Map();
		for (const stack of node.stacks) {
			if (stack.places.length <= node.depth)
				continue;
			const func = placeAt(stack, node.depth).function;
			if (!groups.has(func))
				groups.set(func, []);
			groups.get(func).push(stack);
		}
		node.children = Array.from(groups, ([func, members]) =>
			makeNode(func, node, node.depth + 1, members));
		node.children.sort((a, b) => b.weight - a.weight);
	}
	return node.children;
}

// The rows from the focus down, as lists of [node, the weight to its left].
function layOut(minWeight) {
	const rows = [];
	for (let row = [[view.focus, 0]]; row.length;) {
		rows.push(row);
		row = row.flatMap(([node, left]) => {
			if (node.function === NARROW && node !== view.focus)
				return [];
			const children = childrenOf(node);
			const shown = children.filter(child => child.weight >= minWeight);
			const others = children.slice(shown.length);
			if (sum(others, child => child.weight) >= minWeight)
				shown.push(makeNode(NARROW, node, node.depth,
					others.flatMap(child => child.stacks)));
			return shown.map(child => [child, (left += child.weight) - child.weight]);
		});
	}
	return rows;
}

function ownWeight(node) {
	return node.weight - sum(childrenOf(node), child => child.weight);
}

function rowHeights(rows, focusRow, room) {
	const total = view.focus.weight;
	const nodes = rows.map(row => row.map(([node]) => node).filter(
		node => node.function !== NARROW));
	const heavy = 1 + Math.max(focusRow, nodes.findLastIndex(
		row => sum(row, node => node.weight) >= size.heavyShare * total));
	const light = nodes.slice(heavy).map(row =>
		row.some(node => node.weight >= size.namedShare * total) ? size.row : size.thinRow);
	if (heavy * size.row <= room)
		return [...Array(heavy).fill(size.row), ...light];

	const seen = new Set();
	const scores = nodes.slice(0, heavy).map(row => {
		const score = sum(row, node => Math.min(node.weight, total) * (
			seen.has(node.function) ? 0 : size.interest[node.function.kind]));
		row.forEach(node => seen.add(node.function));
		return score;
	});
	for (let depth = heavy - 1, below = 0; depth > focusRow; depth--) {
		below = size.decay * below + sum(nodes[depth], node => ownWeight(node) +
			Math.min(node.weight, node.parent.weight - node.weight));
		scores[depth] += below;
	}
	scores[0] = scores[focusRow] = Number.MAX_VALUE;

	const thin = Math.min(size.thinRow, size.thinShare * room / heavy);
	const full = new Set([...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(
		0, Math.floor((room - heavy * thin) / (size.row - thin))));
	return [...scores.map((_, depth) => full.has(depth) ? size.row : thin), ...light];
}

function amount(weight) {
	const [scale, unit] = data.units.find(([scale]) => weight >= scale) ?? data.units.at(-1);
	const maximumFractionDigits = scale > 1 ? 2 : 0;
	return `${(weight / scale).toLocaleString("en-US", {maximumFractionDigits})} ${unit}`.trim();
}

function percent(part, whole) {
	return `${(100 * part / whole).toFixed(1)}%`;
}

function colorOf(node) {
	if (!data.before.length)
		return node.function.color;
	const change = (node.weight - 2 * node.before) / node.weight;
	return data.changeColors[data.changeSteps.filter(step => change > step).length];
}

function add(parent, namespace, name, attributes = {}, text = "") {
	const element = parent.appendChild(document.createElementNS(namespace, name));
	for (const [key, value] of Object.entries(attributes))
		element.setAttribute(key, value);
	element.textContent = text;
	return element;
}

function drawFrame(parent, node, x, y, width, height) {
	const group = add(parent, SVG, "g");
	const gap = height === size.row ? 1 : 0;
	group.node = node;
	add(group, SVG, "rect", {x, y, width: width - Math.min(1, width / 4), height: height - gap,
		fill: colorOf(node)});
	const fits = Math.floor((width - 2 * size.padding) / size.character);
	if (gap && fits >= 3) {
		const name = [...node.function.name.slice(0, 2 * fits + 2)];
		add(group, SVG, "text", {x: x + size.padding, y: y + size.baseline},
			name.length > fits ? `${name.slice(0, fits - 1).join("")}\u2026` : name.join(""));
	}
	return group;
}

function draw() {
	const pageWidth = Math.max(size.leastWidth, innerWidth - size.scrollBar);
	const width = pageWidth - 2 * size.margin;
	const scale = width / view.focus.weight;
	let rows;
	for (let least = size.minWidth; ; least *= 2) {
		rows = layOut(least / scale);
		if (sum(rows, row => row.length) <= size.mostFrames || least > width / 8)
			break;
	}
	let focusRow = 0;
	for (let node = view.focus.parent; node; node = node.parent, focusRow++)
		rows.unshift([[node, 0]]);
	const room = Math.max(size.leastScreen, innerHeight) - size.top - size.margin;
	const heights = view.allRows ? rows.map(() => size.row) : rowHeights(rows, focusRow, room);

	const frames = document.createDocumentFragment();
	let y = size.top, marks = "";
	rows.forEach((row, depth) => {
		for (const [node, left] of row)
			drawFrame(frames, node, size.margin + left * scale, y,
				Math.min(width, node.weight * scale), heights[depth])
				.classList.toggle("caller", depth < focusRow);
		if (heights[depth] < size.row)
			marks += `M2 ${y}h5v${heights[depth]}h-5z`;
		y += heights[depth];
	});
	byId("frames").replaceChildren(frames);
	picture.removeAttribute("viewBox");
	picture.setAttribute("width", pageWidth);
	picture.setAttribute("height", Math.max(y + size.margin, innerHeight - size.scrollBar));
	byId("reset").disabled = view.focus === view.root;
	byId("thin").style.display = marks ? "" : "none";
	byId("marks").setAttribute("d", marks);
	byId("details").hidden = true;
	markMatches();
}

function holdsMatch(stack, from = 0) {
	for (let depth = from; depth < stack.places.length; depth++)
		if (view.matches.has(placeAt(stack, depth).function))
			return true;
	return false;
}

// A frame is also marked if a match lies in what is too narrow to draw, and zooming shows it.
function markMatches() {
	picture.classList.toggle("searching", Boolean(view.matches));
	for (const group of byId("frames").children) {
		const node = group.node;
		group.classList.toggle("match", Boolean(view.matches?.has(node.function)));
		group.classList.toggle("hides-match", Boolean(view.matches) && node.function === NARROW &&
			node.stacks.some(stack => holdsMatch(stack, node.depth)));
	}
	let text = "";
	if (view.matches) {
		const found = sum(view.focus.stacks, stack => holdsMatch(stack) ? stack.weight : 0);
		const count = new Set(Array.from(view.matches, func => func.name)).size;
		text = !count ? "No match" : `${count.toLocaleString("en-US")} ` +
			`function${count > 1 ? "s" : ""}, in ${percent(found, view.focus.weight)}` +
			(view.focus === view.root ? "" : " of the zoom");
	}
	byId("found").textContent = text;
}

// Names are full of brackets and plus signs, so a pattern needs slashes around it.
function matcher(text) {
	if (/^\/.+\/$/.test(text)) {
		const pattern = new RegExp(text.slice(1, -1));
		return name => pattern.test(name);
	}
	if (/^".+"$/.test(text))
		return name => name === text.slice(1, -1);
	return name => name.toLowerCase().includes(text.toLowerCase());
}

function search(text) {
	byId("search").value = text;
	try {
		const matches = text.trim() && matcher(text.trim());
		view.matches = matches ? new Set(functions.filter(func => matches(func.name))) : null;
		markMatches();
	} catch {
		byId("found").textContent = "Not a regular expression";
	}
}

function describe(node) {
	const lines = [];
	if (data.before.length) {
		const after = node.weight - node.before;
		const sign = after < node.before ? "\u2212" : "+";
		const change = Math.abs(after - node.before);
		lines.push(`${amount(node.before)} before, ${amount(after)} after: ` +
			(node.before ? `${sign}${percent(change, node.before)}` : "new"));
	} else {
		const own = view.inverted || node.function === NARROW ? 0 : ownWeight(node);
		lines.push(`${amount(node.weight)}, ${percent(node.weight, view.root.weight)} of all` +
			(own ? `; ${percent(own, view.root.weight)} in itself` : ""));
	}
	if (node.function === NARROW)
		return [...lines, "Each is too narrow to draw. Click to zoom."];
	if (node.function.kind === "task")
		return lines;

	const files = new Set(), sources = new Map();
	for (const stack of node.stacks) {
		const place = placeAt(stack, node.depth - 1);
		const text = place.line ? `${place.source}:${place.line}` : place.source;
		files.add(place.file);
		if (text)
			sources.set(text, (sources.get(text) ?? 0) + stack.weight);
	}
	for (const [text, weight] of [...sources].sort((a, b) => b[1] - a[1]).slice(0, 3))
		lines.push(sources.size > 1 ? `${text} (${percent(weight, node.weight)})` : text);
	return [...lines, ...[...files].filter(Boolean).slice(0, 3), data.meanings[node.function.kind]];
}

function showDetails(event) {
	const node = event.target.parentNode.node;
	const box = byId("details");
	if (box.node !== node) {
		box.node = node;
		box.replaceChildren();
		add(box, HTML, "b", {}, node.function.name);
		for (const line of describe(node))
			add(box, HTML, "div", {}, line);
	}
	box.hidden = false;
	const x = Math.min(event.clientX + 14, innerWidth - size.scrollBar - box.offsetWidth - 4);
	const below = event.clientY + 18;
	const y = below + box.offsetHeight < innerHeight - size.scrollBar ? below :
		event.clientY - 10 - box.offsetHeight;
	box.style.left = `${scrollX + Math.max(0, x)}px`;
	box.style.top = `${scrollY + Math.max(0, y)}px`;
}

function zoom(node) {
	view.focus = node;
	draw();
	scrollTo(0, 0);
}

function start() {
	view.root = makeNode(ALL, null, 0, stacks);
	zoom(view.root);
}

function addControls() {
	const layer = add(picture, SVG, "foreignObject", {id: "layer", width: "100%", height: "100%"});
	const bar = add(layer, HTML, "div", {id: "bar"});
	const addSwitch = (key, label, title, apply) => {
		const button = add(bar, HTML, "button", {id: key, title, "aria-pressed": false}, label);
		button.onclick = () => {
			button.setAttribute("aria-pressed", view[key] = !view[key]);
			apply();
		};
	};
	add(bar, HTML, "span", {id: "found"});
	add(bar, HTML, "input", {id: "search", type: "search", spellcheck: false,
		placeholder: 'Search: text, "name" or /regex/'}).oninput =
		event => search(event.target.value);
	addSwitch("inverted", "Invert", "Start from the running functions, with their callers below",
		start);
	addSwitch("allRows", "All rows", "Draw no row thin", draw);
	add(bar, HTML, "button", {id: "reset", title: "Escape"}, "Reset zoom").onclick =
		() => zoom(view.root);
	add(layer, HTML, "div", {id: "details"});

	const frames = byId("frames");
	frames.onclick = event => zoom(event.target.parentNode.node);
	frames.onmousemove = showDetails;
	frames.onmouseleave = () => byId("details").hidden = true;
	[...byId("list").children].forEach((entry, index) => {
		const exact = `"${data.listed[index]}"`;
		entry.onclick = () => search(byId("search").value === exact ? "" : exact);
	});
	addEventListener("resize", draw);
	addEventListener("keydown", event => {
		if ((event.ctrlKey || event.metaKey) && event.key === "f" ||
		    event.key === "/" && event.target !== byId("search")) {
			event.preventDefault();
			byId("search").focus();
			byId("search").select();
		} else if (event.key === "Escape" && byId("search").value) {
			search("");
		} else if (event.key === "Escape") {
			zoom(view.root);
		}
	});
	picture.classList.add("scripted");
}

addControls();
start();
