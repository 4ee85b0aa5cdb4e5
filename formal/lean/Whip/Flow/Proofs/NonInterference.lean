import Whip.Flow.Proofs.Commit
import Whip.Flow.Proofs.Effects

/-! Two runs start similar, and each move keeps them so. -/

namespace Whip.Flow

namespace Cut

variable {cut : Cut} {world world' : World} (alike : cut.observer.Alike {} world world')
include alike

theorem start_similar : cut.Similar world.start world'.start where
  facts
    | .cls id, low => congrArg (List.map some) (alike.facts rfl id (cut.labelled low))
    | .outcome _, _ => rfl
  stores := alike.stores rfl
  fired _ _ := rfl
  frames _ _ _ _ _ := .none
  view := rfl

theorem step_similar {one other} (similar : cut.Similar one other) (move) :
    cut.Similar (step cut.program world one move) (step cut.program world' other move) := by
  unfold step
  split
  next => exact similar
  next isRule _ => exact fire_similar isRule similar
  next isRule _ => exact perform_similar isRule alike similar
  next isRule _ => exact resume_similar isRule similar

theorem run_similar (schedule : Schedule) :
    cut.Similar (run cut.program world schedule) (run cut.program world' schedule) :=
  List.foldl_rel (start_similar alike) fun move _ _ _ similar => step_similar alike similar move

end Cut

theorem nonInterference (axis) : NonInterference {} axis := by
  intro policy program roles one other schedule _ observer accepted alike same harmless
  cases same rfl
  exact (Cut.run_similar (cut := .of (observer := observer) accepted (harmless rfl)) alike schedule).view

theorem confidentiality : Confidentiality {} := nonInterference _

theorem integrity : Integrity {} := nonInterference _

end Whip.Flow
