-- SPDX-License-Identifier: GPL-2.0
-- Learns which word follows which, and writes text from that, without end.
local ffi = require("ffi")
ffi.cdef("size_t strspn(const char *, const char *);")
local text = io.open("words"):read(20000)

local function words()
    return coroutine.wrap(function() for word in text:gmatch("%a+") do coroutine.yield(word) end end)
end

local function hash(word)
    local sum = tonumber(ffi.C.strspn(word, "aeiou"))
    for i = 1, #word do sum = bit.bxor(bit.rol(sum, 5), word:byte(i)) end
    return sum % 211
end

while true do
    local follows, last = setmetatable({}, {__index = function(t, k) t[k] = {"a"} return t[k] end}), 0
    for word in words() do
        table.insert(follows[last], word)
        last = hash(word)
    end
    local line = ""
    for i = 1, 6000 do
        local word = follows[last][math.random(#follows[last])]
        line, last = i % 12 == 0 and "" or line .. word:upper(), hash(word)
    end
end
