import Whip.Flow.Spec.Observer

/-! What is promised of information flow. Each statement is proved for `{}`, and refuted with a mechanism off. -/

namespace Whip.Flow

/-- The executable acts-for is the inductive one, so a preorder on each axis, in which `public` acts
for nothing else. -/
def ActsForLaws (m : Mechanisms) : Prop :=
  ∀ (policy : Policy) axis,
    let actsFor := policy.actsFor m axis
    (∀ role, actsFor role role) ∧
    (∀ first middle last, actsFor first middle → actsFor middle last → actsFor first last) ∧
    (∀ role, actsFor publicRole role → role = publicRole) ∧
    (∀ actor subject, actsFor actor subject ↔ policy.ActsFor axis actor subject)

/-- Covering is a preorder in which the empty set is least and union is the join. Flows-to is a preorder. -/
def LatticeLaws (m : Mechanisms) : Prop :=
  ∀ (policy : Policy) axis,
    let covers := policy.covers m axis
    let flowsTo := policy.flowsTo m
    (∀ held one other, covers held (one ++ other) ↔ covers held one ∧ covers held other) ∧
    (∀ roles, covers roles roles ∧ covers roles []) ∧
    (∀ first middle last, covers first middle → covers middle last → covers first last) ∧
    (∀ label, flowsTo label label) ∧
    (∀ first middle last, flowsTo first middle → flowsTo middle last → flowsTo first last)

/-- If the checker accepts a program, then no observer can tell apart its runs from two worlds that look
alike, after any number of moves. Every provider is known to one who only reads, so the premise on
answers asks nothing of confidentiality. -/
def NonInterference (m : Mechanisms) (axis : Axis) : Prop :=
  ∀ policy program roles one other schedule schedule',
    let observer : Observer := { policy, axis, roles }
    accepts m policy program axis → observer.Alike m one other →
    (m.sameSchedule → schedule = schedule') →
    (m.sameCallsAnswered → one.reply = other.reply ∨
      answerAlike program one other (one.start program) (other.start program) schedule) →
    observer.view (run program one schedule) = observer.view (run program other schedule')

/-- What one may not read changes nothing that one may read. -/
def Confidentiality (m : Mechanisms) : Prop := NonInterference m .confidentiality

/-- What some roles do not vouch for changes nothing that they do vouch for. -/
def Integrity (m : Mechanisms) : Prop := NonInterference m .integrity

end Whip.Flow
