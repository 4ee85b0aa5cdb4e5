/-! Facts about lists and `Except` that Lean's library lacks. -/

namespace Whip

variable {α β ε : Type}

theorem bind_eq_ok {first : Except ε α} {next : α → Except ε β} {result : β} :
    first >>= next = .ok result ↔ ∃ value, first = .ok value ∧ next value = .ok result := by
  cases first <;> simp [bind, Except.bind]

theorem mapM_cons_eq_some {f : α → Option β} {first : α} {rest : List α} {results : List β} :
    (first :: rest).mapM f = some results ↔
      ∃ head, f first = some head ∧ ∃ tail, rest.mapM f = some tail ∧ head :: tail = results := by
  simp [Option.bind_eq_some_iff]

theorem mapM_eq_some {f : α → Option β} {items : List α} {results : List β}
    (mapped : items.mapM f = some results) : items.map f = results.map some := by
  induction items generalizing results with
  | nil => simp_all
  | cons first rest hypothesis =>
    obtain ⟨head, found, tail, others, rfl⟩ := mapM_cons_eq_some.mp mapped
    simp [found, hypothesis others]

theorem mapM_source {f : α → Option β} {items : List α} {results : List β} {result : β}
    (mapped : items.mapM f = some results) (member : result ∈ results) :
    ∃ item ∈ items, f item = some result :=
  List.mem_map.mp (mapM_eq_some mapped ▸ List.mem_map_of_mem member)

theorem mapM_image {f : α → Option β} {items : List α} {results : List β} {item : α}
    (mapped : items.mapM f = some results) (member : item ∈ items) :
    ∃ result ∈ results, some result = f item :=
  List.mem_map.mp (mapM_eq_some mapped ▸ List.mem_map_of_mem member)

theorem foldl_keeps {invariant : β → Prop} {f : β → α → β} {start : β} (items : List α)
    (initially : invariant start) (kept : ∀ state item, invariant state → invariant (f state item)) :
    invariant (items.foldl f start) :=
  List.foldlRecOn items f initially fun state holds item _ => kept state item holds

theorem foldlM_keeps {invariant : β → Prop} {f : β → α → Except ε β} {start result : β}
    {items : List α} (folded : items.foldlM f start = .ok result) (initially : invariant start)
    (kept : ∀ state item next, invariant state → f state item = .ok next → invariant next) :
    invariant result := by
  induction items generalizing start with
  | nil => cases folded; exact initially
  | cons first rest hypothesis =>
    rw [List.foldlM_cons] at folded
    have ⟨next, stepped, folded⟩ := bind_eq_ok.mp folded
    exact hypothesis folded (kept _ _ _ initially stepped)

/-- A search need not look at items that give nothing. -/
theorem findSome?_filter_of_none {f : α → Option β} {keep : α → Bool} (items : List α)
    (useless : ∀ item result, f item = some result → keep item) :
    (items.filter keep).findSome? f = items.findSome? f := by
  induction items with
  | nil => rfl
  | cons first rest hypothesis => cases found : f first <;> grind

end Whip
