//! Writes tokens out, with their comments, blank lines and indentation.

use super::{Role, Token};
use whip_core::limits::SOURCE_BYTES;

const INDENT: &str = "  ";

/// What parts two members on one line, and a comment from its code.
const WIDE_SPACE: &str = "  ";

/// An open bracket. Its numbers are levels of indentation.
struct Frame<'t, 's> {
    /// The file itself has none.
    opener: Option<&'t Token<'s>>,
    closer: usize,
    members: usize,
    /// That of a line which goes on with the current member.
    continued: usize,
}

/// `tail` is what follows the last token. The result is `None` if it would be too large to compile.
pub(super) fn print(tokens: &[Token], tail: &str) -> Option<String> {
    let mut frames = vec![Frame { opener: None, closer: 0, members: 0, continued: 1 }];
    let (mut out, mut level) = (String::new(), 0);
    let mut before: Option<&Token> = None;
    for token in tokens {
        let opens = |frame: &Frame| frame.opener.is_some_and(|opener| token.closes(opener));
        let depth = token.is_closer().then(|| frames.iter().rposition(opens)).flatten();
        let closed = depth.and_then(|depth| frames.drain(depth..).next());
        let frame = frames.last_mut().expect("nothing closes the file");
        let wanted = closed.as_ref().map_or_else(|| frame.level_of(token), |it| it.closer);
        match before {
            _ if token.role == Role::Quoted => out += token.gap,
            Some(before) if !token.starts_line => out += space(before, token),
            _ => {
                let keeps_blank = (!before.is_some_and(Token::is_opener), closed.is_none());
                let comment_level = closed.as_ref().map_or(wanted, |frame| frame.members);
                end_line(&mut out, token.gap, comment_level, keeps_blank)?;
                out.extend(std::iter::repeat_n(INDENT, wanted));
                level = wanted;
            }
        }
        out += token.text;
        if token.is_opener() {
            let closer = if token.opens_block { frame.members.min(level) } else { level };
            let continued = closer + 1 + usize::from(token.opens_list);
            frames.push(Frame { opener: Some(token), closer, members: closer + 1, continued });
        }
        before = Some(token);
    }
    end_line(&mut out, tail, 0, (true, false))?;
    Some(out)
}

impl Frame<'_, '_> {
    /// The indentation that a token has if it starts a line.
    fn level_of(&mut self, token: &Token) -> usize {
        match token.role {
            Role::Member | Role::Line | Role::Body => {
                self.continued = self.members + 1;
                self.members
            }
            Role::Clause => {
                self.continued = self.members + 2;
                self.members + 1
            }
            Role::Joined => self.members,
            Role::Unparsed if token.text != "when" => self.members,
            Role::Unparsed | Role::Quoted | Role::Plain => self.continued,
        }
    }
}

fn space<'s>(before: &Token, token: &Token<'s>) -> &'s str {
    match token.role {
        _ if token.closes(before) => "",
        Role::Unparsed => token.gap,
        _ if before.hugs_right || token.hugs_left => "",
        Role::Member if !before.opens_list && before.text != "," && token.text != "{" => WIDE_SPACE,
        _ => " ",
    }
}

/// Ends the line, and writes the comments of a gap. One blank line stays wherever there were any,
/// and the two flags say whether that holds at the gap's start and at its end.
fn end_line(out: &mut String, gap: &str, level: usize, keeps_blank: (bool, bool)) -> Option<()> {
    let mut lines = gap.split('\n').map(str::trim_ascii);
    if !out.is_empty() {
        let comment = lines.next().filter(|comment| !comment.is_empty());
        out.extend(comment.into_iter().flat_map(|comment| [WIDE_SPACE, comment]));
        out.push('\n');
    }
    let (mut may_be_blank, mut blanks) = (keeps_blank.0 && !out.is_empty(), 0);
    for line in lines {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        out.extend((may_be_blank && blanks > 0).then_some('\n'));
        out.extend(std::iter::repeat_n(INDENT, level).chain([line, "\n"]));
        (may_be_blank, blanks) = (true, 0);
        if out.len() > SOURCE_BYTES {
            return None;
        }
    }
    // The last of the gap's lines is the one that the next token stands on.
    out.extend((may_be_blank && keeps_blank.1 && blanks > 1).then_some('\n'));
    (out.len() <= SOURCE_BYTES).then_some(())
}
