(* SPDX-License-Identifier: GPL-2.0 *)
(* Prints, parses and evaluates expressions without end. *)
module Names = Map.Make (String)

type term = Number of int | Name of string | Apply of char * term * term

let rec make depth =
  if depth > 0 then Apply ("+*/".[Random.int 3], make (depth - 1), make (Random.int depth))
  else if Random.bool () then Number (Random.int 50)
  else Name (Printf.sprintf "v%d" (Random.int 20))

let rec print = function
  | Number n -> [ string_of_int n ]
  | Name name -> [ name ]
  | Apply (op, a, b) -> (String.make 1 op :: print a) @ print b

let rec parse = function
  | (("+" | "*" | "/") as op) :: rest ->
      let a, rest = parse rest in
      let b, rest = parse rest in
      (Apply (op.[0], a, b), rest)
  | word :: rest -> ((try Number (int_of_string word) with Failure _ -> Name word), rest)
  | [] -> failwith "the text ends early"

let rec eval names = function
  | Number n -> n
  | Name name -> ( try Names.find name names with Not_found -> Hashtbl.hash name)
  | Apply ('+', a, b) -> eval names a + eval names b
  | Apply ('*', a, b) -> eval names a * eval names b
  | Apply (_, a, b) -> ( try eval names a / eval names b with Division_by_zero -> 0)

let () =
  let names = Names.of_seq (Seq.init 15 (fun n -> (Printf.sprintf "v%d" n, n))) in
  while true do
    let terms = List.init 10 (fun _ -> fst (parse (print (make 9)))) in
    ignore (List.map (eval names) (List.sort compare terms))
  done
