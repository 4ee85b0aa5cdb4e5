import Whip.Flow.Proofs.Commit
import Whip.Flow.Proofs.Effects

/-! Two runs start similar, and each move keeps them so. -/

namespace Whip.Flow

namespace Cut

variable {cut : Cut} {world world' : World} {one other : State}

theorem admitted_same (alike : cut.observer.Alike {} world world') {cls} (low : cut.low (.present (.cls cls))) :
    cut.SameRows (.cls cls) (admitted (world.contents (.fact cls)) (cut.program.inputs.count cls))
      (admitted (world'.contents (.fact cls)) (cut.program.inputs.count cls)) := by
  by_cases isInput : cls ∈ cut.program.inputs
  case neg => exact List.count_eq_zero_of_not_mem isInput ▸ .of_eq rfl
  have respects := respects_inputs isInput
  have same content :=
    alike.contents rfl (.fact cls) rfl (cut.source rfl (respects.left (_, .content (.cls cls)) (by simp [given]) content))
  by_cases sole : cut.program.inputs.count cls = 1
  · exact ⟨sole ▸ rfl, fun content => same content ▸ rfl⟩
  · exact .of_eq (same (respects.right (.content (.cls cls), .present (.cls cls)) (by simp [given, sole]) low) ▸ rfl)

theorem start_similar (alike : cut.observer.Alike {} world world') :
    cut.Similar (world.start cut.program) (world'.start cut.program) where
  facts
    | .cls _, low => admitted_same alike low
    | .outcome _, _ => .of_eq rfl
  contents
    | .store _, low | .sharedCounter _, low => alike.contents rfl _ rfl (cut.source rfl low)
    | .privateCounter _, _ => rfl
  fired _ _ _ _ := rfl
  frames _ _ _ _ _ := .none
  view := rfl

variable (replies : cut.SameReplies world world')
include replies

theorem step_similar {move} (similar : cut.Similar one other)
    (answers : cut.SeesThroughWaits world world' ∨ answeredAlike cut.program world world' one other move) :
    cut.Similar (step cut.program world one move) (step cut.program world' other move) := by
  obtain ⟨firing, action⟩ := move
  unfold step
  cases isRule : cut.program.rules[firing.rule]?
  · exact similar
  cases action
  · exact fire_similar isRule similar
  · exact perform_similar isRule replies answers similar
  · exact resume_similar isRule similar

theorem steps_similar {schedule : Schedule} (similar : cut.Similar one other)
    (answers : cut.SeesThroughWaits world world' ∨ answerAlike cut.program world world' one other schedule) :
    cut.Similar (schedule.foldl (step cut.program world) one) (schedule.foldl (step cut.program world') other) := by
  induction schedule generalizing one other with
  | nil => exact similar
  | cons _ _ later =>
    rw [answerAlike, Bool.and_eq_true] at answers
    exact later (step_similar replies similar (answers.imp_right (·.1))) (answers.imp_right (·.2))

end Cut

theorem nonInterference (axis) : NonInterference {} axis := by
  intro policy program roles one other schedule _ observer accepted alike same answers
  cases same rfl
  rcases answers rfl with sameProviders | answers
  · let cut := Cut.of (observer := observer) .throughWaits accepted
    exact (cut.steps_similar (fun _ _ => sameProviders ▸ rfl) (cut.start_similar alike) (.inl ⟨sameProviders, id⟩)).view
  · let cut := Cut.of (observer := observer) .toWaits accepted
    exact (cut.steps_similar (fun provider low => alike.replies rfl provider (low _ rfl (.refl _)))
      (cut.start_similar alike) (.inr answers)).view

theorem confidentiality : Confidentiality {} := nonInterference _

theorem integrity : Integrity {} := nonInterference _

/-- So confidentiality assumes nothing of which calls fail. -/
theorem same_providers {observer : Observer} {one other : World} (reads : observer.axis = .confidentiality)
    (alike : observer.Alike {} one other) : one.reply = other.reply :=
  funext fun provider => alike.replies rfl provider (by rw [Observer.knows, Observer.admits, reads]; rfl)

end Whip.Flow
