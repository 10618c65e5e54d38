-- SPDX-License-Identifier: GPL-2.0
-- Plays the game of life, and packs each generation, without end.
local SIZE = 40

local function neighbours(cells, x, y)
    local count = -cells[y][x]
    for row = y - 1, y + 1 do
        for column = x - 1, x + 1 do
            count = count + cells[(row - 1) % SIZE + 1][(column - 1) % SIZE + 1]
        end
    end
    return count
end

local function grid(rule)
    local cells = {}
    for y = 1, SIZE do
        cells[y] = {}
        for x = 1, SIZE do cells[y][x] = rule(x, y) and 1 or 0 end
    end
    return cells
end

while true do
    local cells, seen = grid(function() return math.random() < 0.35 end), {}
    for generation = 1, 30 do
        local old, rows = cells, {}
        cells = grid(function(x, y) return bit.bor(neighbours(old, x, y), old[y][x]) == 3 end)
        for y, row in ipairs(cells) do rows[y] = table.concat(row):gsub("0+", string.len) end
        seen[table.concat(rows, "/")] = generation
    end
end
