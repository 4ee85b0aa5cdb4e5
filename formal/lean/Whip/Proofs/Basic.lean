/-! Facts about lists and `Except` that Lean's library lacks. -/

namespace Whip

variable {α β ε : Type}

theorem bind_eq_ok {first : Except ε α} {next : α → Except ε β} {result : β} :
    first >>= next = .ok result ↔ ∃ value, first = .ok value ∧ next value = .ok result := by
  cases first <;> simp [bind, Except.bind]

theorem mapError_eq_ok {f : ε → β} {result : Except ε α} {value : α} :
    result.mapError f = .ok value ↔ result = .ok value := by
  cases result <;> simp [Except.mapError]

theorem guard_eq_some {condition : Prop} [Decidable condition] {token : Unit} :
    (guard condition : Option Unit) = some token ↔ condition := by
  simp [guard]

theorem find?_of_distinct [BEq β] [LawfulBEq β] {name : α → β} {items : List α} {item : α}
    (distinct : (items.map name).Nodup) (member : item ∈ items) :
    items.find? (name · == name item) = some item := by
  induction items <;> grind

theorem mem_of_lookup [BEq α] [LawfulBEq α] {pairs : List (α × β)} {key : α} {value : β}
    (found : pairs.lookup key = some value) : (key, value) ∈ pairs := by
  obtain ⟨_, _, rfl, _⟩ := List.lookup_eq_some_iff.mp found
  simp

theorem mapM_isSome {f : α → Option β} {items : List α} (each : ∀ item ∈ items, (f item).isSome) :
    (items.mapM f).isSome := by
  induction items with
  | nil => rfl
  | cons first rest hypothesis =>
    have ⟨head, others⟩ := List.forall_mem_cons.mp each
    have ⟨_, head⟩ := Option.isSome_iff_exists.mp head
    have ⟨_, tail⟩ := Option.isSome_iff_exists.mp (hypothesis others)
    simp [head, tail]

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
    (kept : ∀ state item next, item ∈ items → invariant state → f state item = .ok next → invariant next) :
    invariant result := by
  induction items generalizing start with
  | nil => cases folded; exact initially
  | cons first rest hypothesis =>
    rw [List.foldlM_cons] at folded
    have ⟨next, stepped, folded⟩ := bind_eq_ok.mp folded
    exact hypothesis folded (kept _ _ _ (.head _) initially stepped) fun _ _ _ listed => kept _ _ _ (.tail _ listed)

theorem foldlM_error {f : β → α → Except ε β} {start : β} {error : ε} {items : List α}
    (folded : items.foldlM f start = .error error) : ∃ item ∈ items, ∃ state, f state item = .error error := by
  induction items generalizing start with
  | nil => cases folded
  | cons first rest hypothesis =>
    cases stepped : f start first <;> rw [List.foldlM_cons, stepped] at folded
    · cases folded
      exact ⟨_, .head _, _, stepped⟩
    · have ⟨_, listed, found⟩ := hypothesis folded
      exact ⟨_, .tail _ listed, found⟩

theorem eq_of_filterMap_distinct {f : α → Option β} {items : List α} {left right : α} {key : β}
    (distinct : (items.filterMap f).Nodup) (first : left ∈ items) (second : right ∈ items)
    (keyed : f left = some key) (again : f right = some key) : left = right := by
  induction items with
  | nil => cases first
  | cons head rest hypothesis => cases found : f head <;> grind

theorem lookup_of_distinct [BEq α] [LawfulBEq α] {pairs : List (α × β)} {key : α} {value : β}
    (distinct : (pairs.map (·.1)).Nodup) (listed : (key, value) ∈ pairs) : pairs.lookup key = some value := by
  induction pairs <;> grind

theorem lookup_tabulated (names : List String) (f : String → β) (key : String) :
    (names.map fun name => (name, f name)).lookup key = if key ∈ names then some (f key) else none := by
  induction names <;> grind

/-- A search need not look at items that give nothing. -/
theorem findSome?_filter_of_none {f : α → Option β} {keep : α → Bool} (items : List α)
    (useless : ∀ item result, f item = some result → keep item) :
    (items.filter keep).findSome? f = items.findSome? f := by
  induction items with
  | nil => rfl
  | cons first rest hypothesis => cases found : f first <;> grind

end Whip
