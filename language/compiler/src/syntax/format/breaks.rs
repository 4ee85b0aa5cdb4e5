//! Where lines begin. The author's breaks stay, and a list or a rule that has one gets all of its own.

use super::{Role, Token};
use std::ops::Range;

pub(super) fn place(tokens: &mut [Token], rules: &[Range<usize>]) {
    for at in 0..tokens.len() {
        let ends_nothing = at > 0 && tokens[at].closes(&tokens[at - 1]);
        let token = &mut tokens[at];
        token.starts_line = match token.role {
            Role::Quoted => token.gap.contains('\n'),
            _ if token.has_comment() => true,
            _ if ends_nothing => false,
            Role::Line => true,
            Role::Joined => false,
            _ => token.gap.contains('\n'),
        };
    }
    for rule in rules {
        let inside = &mut tokens[rule.start + 1..rule.end];
        if inside.iter().any(Token::spans_lines) {
            let heads = inside.iter_mut().filter(|it| matches!(it.role, Role::Clause | Role::Body));
            heads.for_each(|token| token.starts_line = true);
        }
    }
    break_lists(tokens);
}

/// A bracket that is open.
struct Open {
    opener: usize,
    /// Where its members begin among those of all open brackets.
    first_member: usize,
}

fn break_lists(tokens: &mut [Token]) {
    let (mut open, mut members) = (Vec::<Open>::new(), Vec::new());
    let mut last_break = 0;
    for at in 0..tokens.len() {
        let token = &tokens[at];
        if token.spans_lines() {
            last_break = at;
        }
        if token.role == Role::Member {
            members.push(at);
        }
        if token.is_opener() {
            open.push(Open { opener: at, first_member: members.len() });
        } else if token.is_closer()
            && let Some(depth) = open.iter().rposition(|it| token.closes(&tokens[it.opener]))
        {
            let Open { opener, first_member } = open[depth];
            open.truncate(depth);
            let own = members.drain(first_member..).chain([at]);
            if tokens[opener].opens_list && last_break > opener {
                own.for_each(|member| tokens[member].starts_line = true);
            }
        }
    }
}
