//! The formatter. It changes only what lies between tokens.
//!
//! `roles` learns from the parse what part each token plays, `breaks` decides where lines begin,
//! and `print` writes the tokens out with their comments. `docs/workflow-author/formatting.md`
//! describes the result.

mod breaks;
mod print;
mod roles;

use super::scan;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::sources::SourceText;
use whip_core::limits::SOURCE_BYTES;

struct Token<'s> {
    /// The white space and the comments before it.
    gap: &'s str,
    text: &'s str,
    role: Role,
    /// Whether no space parts it from the token before, and from the one after.
    hugs_left: bool,
    hugs_right: bool,
    /// Whether it opens a list, which is either on one line or has a line for each member.
    opens_list: bool,
    /// Whether the lines inside it are indented from its statement, and not from its own line.
    opens_block: bool,
    starts_line: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is in an item of a pattern that parses only once it has its arguments.
    Unparsed,
    /// The text around it is part of the compiled program, so its gap must stay.
    Quoted,
    Plain,
    /// It begins a member of a list, such as a field.
    Member,
    /// It begins a member that never shares a line with the one before, such as an item.
    Line,
    /// It belongs on the line of the token before, as `else` does.
    Joined,
    /// It begins a rule's clause.
    Clause,
    /// It ends a rule's clauses.
    Body,
}

/// Lays out a text in which the reader has found no error.
pub(super) fn format(source: &SourceText) -> Result<String, Diagnostic> {
    let (text, mut end) = (&*source.text, 0);
    let token = |found: scan::Token<'_>| Token {
        gap: &text[std::mem::replace(&mut end, found.span.end)..found.span.start],
        text: &text[found.span.start..found.span.end],
        role: Role::Unparsed,
        hugs_left: false,
        hugs_right: false,
        opens_list: false,
        opens_block: false,
        starts_line: false,
    };
    let mut tokens: Vec<Token> = scan::tokens(text, 0).map(token).collect();
    let rules = roles::assign(source, &mut tokens);
    breaks::place(&mut tokens, &rules);
    print::print(&tokens, &text[end..]).ok_or_else(|| {
        let limit = SOURCE_BYTES >> 20;
        let message = format!("once formatted, the source would be past the limit of {limit} MiB");
        let suggestion = "pass large data as input instead of writing it in the program";
        Diagnostic::new(Code::SourceSizeLimit, Span::default(), message, suggestion)
    })
}

impl Token<'_> {
    fn is_opener(&self) -> bool {
        matches!(self.text, "{" | "[" | "(")
    }

    fn is_closer(&self) -> bool {
        matches!(self.text, "}" | "]" | ")")
    }

    fn closes(&self, opener: &Self) -> bool {
        matches!((opener.text, self.text), ("{", "}") | ("[", "]") | ("(", ")"))
    }

    fn has_comment(&self) -> bool {
        !self.gap.trim_ascii().is_empty()
    }

    /// Whether a line ends before it or inside it.
    fn spans_lines(&self) -> bool {
        self.starts_line || self.text.contains('\n')
    }
}
