//! Parameters and the cells of rows.

use serde::de::value::{Error, SeqDeserializer, StrDeserializer};
use serde::de::{Deserialize, Deserializer, IntoDeserializer, Visitor};
use std::borrow::Cow;
use whip_core::Text;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Blob(&'a [u8]),
    /// Only a parameter, of `= ANY (?1)`.
    List(Vec<&'a str>),
}

pub trait ToCell {
    fn cell(&self) -> Cell<'_>;
}

macro_rules! to_cell {
    ($($ty:ty),+ => |$it:ident| $cell:expr) => {$(
        impl ToCell for $ty {
            fn cell(&self) -> Cell<'_> {
                let $it = self;
                $cell
            }
        }
    )+};
}

to_cell!(i64 => |it| Cell::Integer(*it));
to_cell!(bool, i32, u32 => |it| Cell::Integer((*it).into()));
to_cell!(u64, usize => |it| Cell::Integer((*it).try_into().unwrap_or(i64::MAX)));
to_cell!(str, String, Text => |it| Cell::Text(Cow::Borrowed(it)));
to_cell!([u8], Vec<u8> => |it| Cell::Blob(it));
to_cell!([Text], Vec<Text>, [String], Vec<String>, [&str], Vec<&str> =>
    |it| Cell::List(it.iter().map(|text| &**text).collect()));
to_cell!(Cell<'_> => |it| match it {
    Cell::Text(text) => Cell::Text(Cow::Borrowed(text)),
    other => other.clone(),
});

impl<T: ToCell + ?Sized> ToCell for &T {
    fn cell(&self) -> Cell<'_> {
        (**self).cell()
    }
}

impl<T: ToCell> ToCell for Option<T> {
    fn cell(&self) -> Cell<'_> {
        self.as_ref().map_or(Cell::Null, T::cell)
    }
}

/// All the parameters of a statement: a tuple, an array or a slice.
pub trait Given {
    fn cells(&self) -> Vec<Cell<'_>>;
}

impl<T: ToCell> Given for &[T] {
    fn cells(&self) -> Vec<Cell<'_>> {
        self.iter().map(T::cell).collect()
    }
}

impl<T: ToCell, const N: usize> Given for [T; N] {
    fn cells(&self) -> Vec<Cell<'_>> {
        self.iter().map(T::cell).collect()
    }
}

macro_rules! tuples {
    () => {
        impl Given for () {
            fn cells(&self) -> Vec<Cell<'_>> {
                vec![]
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: ToCell, $($rest: ToCell),*> Given for ($first, $($rest),*) {
            #[allow(non_snake_case)]
            fn cells(&self) -> Vec<Cell<'_>> {
                let ($first, $($rest),*) = self;
                vec![$first.cell(), $($rest.cell()),*]
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J);

pub(crate) fn read<'de, T: Deserialize<'de>>(row: &'de [Cell]) -> Result<T, Error> {
    T::deserialize(SeqDeserializer::new(row.iter()))
}

impl<'de> IntoDeserializer<'de> for &'de Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &'de Cell<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Cell::Null | Cell::List(_) => visitor.visit_unit(),
            Cell::Integer(number) => visitor.visit_i64(*number),
            Cell::Text(text) => visitor.visit_borrowed_str(text),
            Cell::Blob(bytes) => visitor.visit_borrowed_bytes(bytes),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Cell::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// SQLite has no booleans.
    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self {
            Cell::Integer(number) => visitor.visit_bool(*number != 0),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self {
            Cell::Text(text) => visitor.visit_enum(StrDeserializer::new(text)),
            _ => self.deserialize_any(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
