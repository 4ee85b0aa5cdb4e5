import Whip.Spec.Check.Typing
import Whip.Spec.Execute

/-! The states that a program can reach, while its providers give the types that it states. -/

namespace Whip

variable (cert : Certificate) (kernel : Kernel)

/-- What is assumed of the outside: the values that the kernel does not check have the stated types. -/
def Command.IsAsStated (state : State) : Command → Prop
  | .settle id _ report =>
    ∀ effect request alias, state.effect? id = some effect → cert.program.requestOf effect = some request →
      kernel.aliasOf effect request report = some alias →
      let stated := cert.sites effect.rule effect.request.site
      (report.status = .completed → request.isUntyped → Has cert alias stated.success) ∧
        (report.status = .failed → Has cert alias stated.failure)
  | .notify id name value =>
    ∀ effect type, state.effect? id = some effect →
      (cert.sites effect.rule effect.request.site).notices.lookup name = some type → Has cert value type
  | _ => True

inductive Reachable : Live → Prop where
  | start {command live} : kernel.execute none command = .ok live → Reachable live
  | next {command live next} : Reachable live → command.IsAsStated cert kernel live.state →
    kernel.execute (some live) command = .ok next → Reachable next

end Whip
