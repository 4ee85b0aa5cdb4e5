/-! Reachability in a finite graph, which gives both acts-for and the reach of a class. -/

namespace Whip.Flow

variable {α : Type} [DecidableEq α]

inductive Leads (edges : List (α × α)) : α → α → Prop where
  | refl (node) : Leads edges node node
  | step {first middle last} : Leads edges first middle → (middle, last) ∈ edges → Leads edges first last

/-- The node, and all that a pair puts before it. -/
def before (pairs : List (α × α)) (node : α) : List α :=
  node :: (pairs.filter (·.2 = node)).map (·.1)

def after (pairs : List (α × α)) (node : α) : List α :=
  node :: (pairs.filter (·.1 = node)).map (·.2)

/-- The ends of every path of one edge or more. Each edge joins the paths into it to those out of it. -/
def closure : List (α × α) → List (α × α)
  | [] => []
  | (first, last) :: edges =>
    let pairs := closure edges
    ((before pairs first).flatMap fun start => (after pairs last).map (start, ·)).foldr .insert pairs

end Whip.Flow
