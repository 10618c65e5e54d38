(* SPDX-License-Identifier: GPL-2.0 *)
(* Finds shortest paths without end, and hands each over through an effect. *)
module Frontier = Set.Make (struct
  type t = float * int

  let compare = compare
end)

type _ Effect.t += Reached : int * float -> unit Effect.t

let edges node = List.init 4 (fun i -> (((node * 7) + (i * i) + 1) mod 500, sqrt (float (node + i))))

let rec search settled frontier =
  match Frontier.min_elt_opt frontier with
  | None -> ()
  | Some ((far, node) as nearest) ->
      let frontier = Frontier.remove nearest frontier in
      if Hashtbl.mem settled node then search settled frontier
      else (
        Hashtbl.add settled node far;
        Effect.perform (Reached (node, far));
        edges node
        |> List.fold_left (fun set (next, step) -> Frontier.add (far +. step, next) set) frontier
        |> search settled)

let report start =
  let text = Buffer.create 16 in
  let effc (type a) (event : a Effect.t) =
    match event with
    | Reached (node, far) ->
        Some
          (fun (rest : (a, unit) Effect.Deep.continuation) ->
            Printf.bprintf text "%d %d\n" node (truncate far);
            Effect.Deep.continue rest ())
    | _ -> None
  in
  Effect.Deep.try_with (search (Hashtbl.create 16)) (Frontier.singleton (0., start)) { effc };
  Digest.string (Buffer.contents text)

let () = Seq.iter (fun n -> ignore (report (n mod 500))) (Seq.ints 0)
