//! Enums that users spell out, on a command line or in the environment.

/// A word that names no value of an enum.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{given:?} is not {what}; use one of {}", .choices.join(", "))]
pub struct UnknownName {
    /// What the user wrote.
    pub given: String,
    /// What it should have named, such as "a summation rule".
    pub what: &'static str,
    /// The names that exist.
    pub choices: &'static [&'static str],
}

/// Whether two spellings differ only in letter case, spaces, hyphens and underscores.
pub fn same_word(a: &str, b: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        let significant = |c: &char| !c.is_whitespace() && !matches!(c, '-' | '_');
        word.chars().filter(significant).map(|c| c.to_ascii_lowercase())
    }
    letters(a).eq(letters(b))
}

/// Declares an enum with `ALL`, `Display` and a forgiving `FromStr`. Each variant lists its name,
/// then any aliases.
#[macro_export]
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $enum:ident: $what:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $($(#[$variant_meta])* $variant,)*
        }

        impl $enum {
            /// Every value, indexed by its discriminant.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];
        }

        impl ::std::fmt::Display for $enum {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        impl ::std::str::FromStr for $enum {
            type Err = $crate::names::UnknownName;

            fn from_str(word: &str) -> ::std::result::Result<Self, Self::Err> {
                $(if [$name $(, $alias)*].iter().any(|name| $crate::names::same_word(name, word)) {
                    return Ok(Self::$variant);
                })*
                Err(Self::Err { given: word.into(), what: $what, choices: &[$($name),*] })
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use crate::{Op, Rule, Type};

    #[test]
    fn spelling_is_forgiven() {
        assert_eq!(" Relay\r\n".parse(), Ok(Rule::Relay));
        assert_eq!("LOGICAL_AND".parse(), Ok(Op::LogicalAnd));
        assert_eq!("double".parse(), Ok(Type::F64));
    }

    #[test]
    fn an_unknown_name_lists_the_choices() {
        let message = "fast".parse::<Rule>().unwrap_err().to_string();
        assert!(message.starts_with("\"fast\" is not a summation rule; use one of ordered, relay"));
    }
}
