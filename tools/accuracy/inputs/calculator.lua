-- SPDX-License-Identifier: GPL-2.0
-- Writes, parses and evaluates formulas without end.
local operators = {"+", "-", "*", "/"}
local apply = {
    ["+"] = function(a, b) return a + b end, ["-"] = function(a, b) return a - b end,
    ["*"] = function(a, b) return math.fmod(a * b, 1000) end,
    ["/"] = function(a, b) return b == 0 and error("by zero") or math.floor(a / b) end,
}

local function write(depth)
    if depth == 0 then return tostring(math.random(0, 40)) end
    return string.format("(%s%s%s)", write(depth - 1), operators[math.random(4)], write(depth - 1))
end

local function evaluate(text, at)
    local digits = text:match("^%d+", at)
    if digits then return tonumber(digits), at + #digits end
    local left, middle = evaluate(text, at + 1)
    local right, last = evaluate(text, middle + 1)
    return apply[text:sub(middle, middle)](left, right), last + 1
end

while true do
    local values = {}
    for _ = 1, 200 do
        local ok, value = pcall(evaluate, write(3), 1)
        values[#values + 1] = ok and value or 0
    end
    table.sort(values, function(a, b) return math.abs(a) < math.abs(b) end)
    for i = 2, #values do values[i] = math.sqrt(math.abs(values[i] * values[i - 1])) end
    table.concat(values, ",")
end
