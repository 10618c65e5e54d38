-- SPDX-License-Identifier: GPL-2.0
-- Moves, ranks and prints particles without end.
local particles = {}
for i = 1, 120 do particles[i] = {x = i, y = -i, angle = i / 7} end

local function move(p)
    p.angle = p.angle + 0.01
    p.x, p.y = (p.x + math.cos(p.angle)) % 100, (p.y + math.sin(p.angle)) % 100
end

local function paths(x, y)
    if x == 0 or y == 0 then return 1 end
    return paths(x - 1, y) + paths(x, y - 1)
end

while true do
    for _ = 1, 5 do for _, p in ipairs(particles) do move(p) end end
    table.sort(particles, function(a, b) return a.x < b.x end)
    local lines = {}
    for i, p in ipairs(particles) do lines[i] = string.format("%d:%.1f", i, p.y) end
    pcall(error, table.concat(lines, " "):gsub("%.", ","):len() + paths(6, 7))
end
