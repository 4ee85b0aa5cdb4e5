//! Every diagnostic code. `docs/workflow-author/diagnostics.md` says what raises each.

use super::Severity;

macro_rules! codes {
    ($($variant:ident = $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Code {
            $($variant,)*
        }

        impl Code {
            pub(crate) fn text(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

codes! {
    UnexpectedToken = "parse.unexpected_token",
    UnexpectedCharacter = "parse.unexpected_character",
    UnterminatedString = "parse.unterminated_string",
    UnclosedDelimiter = "parse.unclosed_delimiter",
    InvalidExpression = "parse.invalid_expression",
    UnsupportedSyntax = "parse.unsupported_syntax",
    UnsupportedWhenPattern = "parse.unsupported_when_pattern",
    MisplacedAnnotation = "parse.misplaced_annotation",
    MisplacedBinding = "parse.misplaced_binding",
    InvalidName = "parse.invalid_name",
    InUnappliedPattern = "parse.in_unapplied_pattern",

    SourceSizeLimit = "limit.source_size",
    NestingLimit = "limit.nesting",
    ExpansionLimit = "limit.expansion",

    MissingWorkflow = "construct.missing_workflow",
    CardinalityConflict = "construct.cardinality_conflict",
    AmbiguousRootWorkflow = "construct.ambiguous_root_workflow",
    DuplicateDeclaration = "construct.duplicate_declaration",
    DuplicateField = "construct.duplicate_field",
    DuplicateBinding = "construct.duplicate_binding",
    ShadowedBinding = "construct.shadowed_binding",
    ReservedName = "construct.reserved_name",
    UnknownClause = "construct.unknown_clause",
    InvalidClauseValue = "construct.invalid_clause_value",
    UnknownProviderKind = "construct.unknown_provider_kind",
    UnknownOption = "construct.unknown_option",
    IncompatibleClause = "construct.incompatible_clause",
    MissingRequirement = "construct.missing_requirement",
    InvalidExpansion = "construct.invalid_expansion",
    CapabilityNotDeclared = "construct.capability_not_declared",
    RedundantSuccessAlias = "construct.redundant_success_alias",
    NearMissTag = "construct.near_miss_tag",
    InvalidIncludePath = "construct.invalid_include_path",
    DuplicateInclude = "construct.duplicate_include",
    UnreadableInclude = "construct.unreadable_include",
    TagConflict = "construct.tag_conflict",
    TypeArgumentArity = "construct.type_argument_arity",
    PatternTerminalAction = "construct.pattern_terminal_action",
    ForbiddenPatternItem = "construct.forbidden_pattern_item",
    UnknownProvider = "construct.unknown_provider",

    UnknownPackage = "package_set.unknown_package",

    InvalidToolGrant = "capability.invalid_tool_grant",
    DuplicateGrant = "capability.duplicate_grant",
    InvalidGrantOperation = "capability.invalid_grant_operation",
    NotGranted = "capability.not_granted",

    FeatureUnavailable = "provider.feature_unavailable",

    PackageImportRequired = "security.package_import_required",
    ScriptDisabled = "security.script_disabled",
    RawExecDisabled = "security.raw_exec_disabled",

    UnknownWorkflow = "type.unknown_workflow",
    UnknownSchema = "type.unknown_schema",
    UnknownAgent = "type.unknown_agent",
    UnknownHarness = "type.unknown_harness",
    UnknownCoerce = "type.unknown_coerce",
    UnknownTerminal = "type.unknown_terminal",
    UnknownTerminalTag = "type.unknown_terminal_tag",
    UnknownBinding = "type.unknown_binding",
    UnknownField = "type.unknown_field",
    MissingRequiredField = "type.missing_required_field",
    UnknownEnumVariant = "type.unknown_enum_variant",
    InvalidLiteral = "type.invalid_literal",
    Mismatch = "type.mismatch",
    UnsureValue = "type.unsure_value",
    UnsupportedPayloadContract = "type.unsupported_payload_contract",
    UnknownPattern = "type.unknown_pattern",
    UnknownMilestone = "type.unknown_milestone",
    UnknownResource = "type.unknown_resource",
    UnknownSignal = "type.unknown_signal",
    UnknownChannel = "type.unknown_channel",
    UnexpectedField = "type.unexpected_field",

    NonBooleanCondition = "expr.non_boolean_condition",
    NonBooleanOperand = "expr.non_boolean_operand",
    NonNumericOperand = "expr.non_numeric_operand",
    UnsureOperand = "expr.unsure_operand",
    IncomparableTypes = "expr.incomparable_types",
    UnorderableTypes = "expr.unorderable_types",
    NonCollectionMembership = "expr.non_collection_membership",
    NonMapIndex = "expr.non_map_index",
    NonStringMapKey = "expr.non_string_map_key",
    MixedArrayTypes = "expr.mixed_array_types",
    UntypedObjectLiteral = "expr.untyped_object_literal",
    UnsupportedFunction = "expr.unsupported_function",
    UnsupportedArgumentType = "expr.unsupported_argument_type",
    ArityMismatch = "expr.arity_mismatch",
    UnsatisfiableComparison = "expr.unsatisfiable_comparison",
    OptionalWithoutPresence = "expr.optional_without_presence",
    ConditionalWithoutPresence = "expr.conditional_without_presence",
    UntypedCaseScrutinee = "expr.untyped_case_scrutinee",
    UnmatchableScrutinee = "expr.unmatchable_scrutinee",
    NonExhaustiveCase = "expr.non_exhaustive_case",
    DuplicateCasePattern = "expr.duplicate_case_pattern",
    UnreachableCaseBranch = "expr.unreachable_case_branch",
    CasePatternMismatch = "expr.case_pattern_mismatch",
    InvalidCasePattern = "expr.invalid_case_pattern",
    VariantWithoutPayload = "expr.variant_without_payload",
    BindingOutOfScope = "expr.binding_out_of_scope",

    UnsatisfiableDependency = "effect.unsatisfiable_dependency",
    UnsupportedPredicate = "effect.unsupported_predicate",
    OutputScopeLeak = "effect.output_scope_leak",
    UnconsumedTrigger = "effect.unconsumed_trigger",
    UnhandledFailure = "effect.unhandled_failure",
    UnhandledOutcome = "effect.unhandled_outcome",
    AmbiguousOutcomePredicate = "effect.ambiguous_outcome_predicate",
    MultipleLeases = "effect.multiple_leases",

    UnboundedEffectRecursion = "graph.unbounded_effect_recursion",
    UnreachableTerminal = "graph.unreachable_terminal",
    RuleNeverFires = "graph.rule_never_fires",
    UnmatchableFact = "graph.unmatchable_fact",
    IncludeCycle = "graph.include_cycle",
    UnboundedPatternRecursion = "graph.unbounded_pattern_recursion",
    InvokePrivateWorkflow = "graph.invoke_private_workflow",
    InvokeAwaitsServiceWorkflow = "graph.invoke_awaits_service_workflow",
    UnboundedWorkflowInvocationRecursion = "graph.unbounded_workflow_invocation_recursion",
    ToolNotConvergent = "graph.tool_not_convergent",
    UnboundedToolGrantRecursion = "graph.unbounded_tool_grant_recursion",
    UnreleasedLease = "graph.unreleased_lease",
    LeaseHeldByEveryFiring = "graph.lease_held_by_every_firing",
}

impl Code {
    pub(crate) fn severity(self) -> Severity {
        match self {
            Self::NearMissTag
            | Self::ShadowedBinding
            | Self::UnsureValue
            | Self::UnsureOperand
            | Self::UnhandledFailure
            | Self::InUnappliedPattern
            | Self::LeaseHeldByEveryFiring => Severity::Warning,
            _ => Severity::Error,
        }
    }
}
