//! Splitting an `impl` block into items without parsing them. Bodies stay tokens, so that
//! half-typed code still expands and large blocks expand quickly.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

/// The tokens of one item, and its final block if it has one.
pub struct Item {
    pub head: Vec<TokenTree>,
    pub body: Option<Group>,
}

impl Item {
    pub fn of(tokens: TokenStream) -> Self {
        let mut head: Vec<TokenTree> = tokens.into_iter().collect();
        let body = match head.pop_if(|last| is_block(last)) {
            Some(TokenTree::Group(body)) => Some(body),
            _ => None,
        };
        Self { head, body }
    }

    pub fn head(&self) -> TokenStream {
        self.head.iter().cloned().collect()
    }

    pub fn into_tokens(self) -> impl Iterator<Item = TokenTree> {
        self.head.into_iter().chain(self.body.map(TokenTree::Group))
    }

    /// Whether any of its outer attributes holds an identifier that `is_sought`.
    pub fn mentions(&self, is_sought: impl Fn(&str) -> bool + Copy) -> bool {
        let attributes = self.head.chunks(2).map_while(|pair| match pair {
            [TokenTree::Punct(hash), TokenTree::Group(group)] if hash.as_char() == '#' => {
                Some(group)
            }
            _ => None,
        });
        attributes.into_iter().any(|group| has_ident(group, is_sought))
    }
}

fn has_ident(group: &Group, is_sought: impl Fn(&str) -> bool + Copy) -> bool {
    group.stream().into_iter().any(|token| match token {
        TokenTree::Ident(ident) => is_sought(&ident.to_string()),
        TokenTree::Group(inner) => has_ident(&inner, is_sought),
        _ => false,
    })
}

fn is_block(token: &TokenTree) -> bool {
    match token {
        // A `$body:block` of a declarative macro arrives in an invisible group.
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            group.stream().into_iter().next().is_some_and(|first| is_block(&first))
        }
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    }
}

/// The last item holds what follows the last complete one: nothing, or half-typed code.
pub fn split(block: TokenStream) -> Vec<Item> {
    let (mut items, mut head) = (Vec::new(), Vec::new());
    let mut tokens = block.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let ends = |head: &mut Vec<TokenTree>, body| Item { head: std::mem::take(head), body };
        match token {
            // A block that punctuation follows, other than an attribute's `#`, is part of a type or value.
            TokenTree::Group(ref body)
                if is_block(&token)
                    && !matches!(tokens.peek(), Some(TokenTree::Punct(next)) if next.as_char() != '#') =>
            {
                items.push(ends(&mut head, Some(body.clone())));
            }
            // A whole `$item`.
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::None
                    && head.is_empty()
                    && split(group.stream()).len() > 1 =>
            {
                items.extend(split(group.stream()));
            }
            token => {
                let is_inner_attribute = matches!((&head[..], &token), ([_, TokenTree::Punct(bang)], TokenTree::Group(_)) if bang.as_char() == '!');
                let is_end = is_inner_attribute
                    || matches!(&token, TokenTree::Punct(it) if it.as_char() == ';');
                head.push(token);
                if is_end {
                    items.push(ends(&mut head, None));
                }
            }
        }
    }
    items.push(Item { head, body: None });
    items
}
