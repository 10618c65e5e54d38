-- SPDX-License-Identifier: GPL-2.0
-- Finds the shortest ways through random maps, and describes them, without end.
local TOWNS = 300

local function push(heap, item)
    local at = #heap + 1
    while at > 1 and heap[math.floor(at / 2)].cost > item.cost do
        heap[at], at = heap[math.floor(at / 2)], math.floor(at / 2)
    end
    heap[at] = item
end

local function pop(heap)
    local top, last, at = heap[1], table.remove(heap), 1
    while heap[2 * at] do
        local child = 2 * at
        if heap[child + 1] and heap[child + 1].cost < heap[child].cost then child = child + 1 end
        if heap[child].cost >= last.cost then break end
        heap[at], at = heap[child], child
    end
    if top ~= last then heap[at] = last end
    return top
end

local function describe(step)
    return step and ("%s>%d"):format(describe(step.from), step.town) or ""
end

while true do
    local roads, heap, reached = {}, {{town = 1, cost = 0}}, {}
    for town = 1, TOWNS do
        roads[town] = {}
        for _ = 1, 4 do roads[town][math.random(TOWNS)] = math.sqrt(math.random(100)) end
    end
    while heap[1] do
        local step = pop(heap)
        if not reached[step.town] then
            reached[step.town] = describe(step)
            for town, length in pairs(roads[step.town]) do
                push(heap, {town = town, cost = step.cost + length, from = step})
            end
        end
    end
end
