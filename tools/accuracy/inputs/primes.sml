(* SPDX-License-Identifier: GPL-2.0 *)
(* Lists, higher-order functions, strings and an exception. *)
fun sieve [] = [] | sieve (p :: rest) = p :: sieve (List.filter (fn n => n mod p <> 0) rest)
fun digits n = if n mod 97 = 0 then raise Div else size (Int.toString n)
fun loop round =
    let val primes = sieve (List.tabulate (600 + round mod 50, fn n => n + 2))
    in foldl (fn (p, sum) => sum + (digits (p * round) handle Div => 0)) 0 primes; loop (round + 1)
    end
val () = loop 1
