#include "lauxlib.h"
#include "lualib.h"

static const char script[] =
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function count(node) return node[1] and 1 + count(node[1]) + count(node[2]) or 1 end\n"
    "local composite, primes, words, area = {}, 0, {}, 0\n"
    "for n = 2, 600000 do\n"
    "  if not composite[n] then primes = primes + 1 for m = n * n, 600000, n do composite[m] = true end end\n"
    "end\n"
    "for n = 1, 40000 do words[n] = ('%x-%d'):format(n * 7919 % 65521, n):gsub('%d+$', string.reverse) end\n"
    "table.sort(words)\n"
    "for n = 1, 2000000 do area = area + math.sqrt(1 - (n / 2000000) ^ 2) end\n"
    "print(count(tree(16)), primes, words[20000], area)\n";

int main(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  return luaL_dostring(state, script);
}
