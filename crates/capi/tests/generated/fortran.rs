//! Writes the Fortran module: its template, with the header's constants and a subroutine for each
//! of the header's functions that returns a status.

const TEMPLATE: &str = include_str!("../../fortran/ringfold.f90.in");
/// Pointers with these names are arrays.
const ARRAYS: [&str; 8] =
    ["axes", "extents", "grid", "index", "widths", "periodic", "comms", "requests"];

/// A prototype in the header.
pub struct Function {
    pub name: String,
    /// The C type and the name of each parameter.
    parameters: Vec<(String, String)>,
}

/// One parameter on its way from Fortran to C.
struct Parameter {
    /// Its declaration in the subroutine.
    outer: String,
    /// Its declaration in the C function's interface.
    inner: String,
    /// What the one passes to the other.
    passed: String,
}

pub fn module(header: &str) -> String {
    let constants = header.lines().filter_map(|line| {
        let (name, value) = line.strip_prefix("#define ")?.split_once(' ')?;
        Some(format!("  integer, parameter, public :: {name} = {}\n", value.parse::<i32>().ok()?))
    });
    let (mut interfaces, mut procedures) = (String::new(), String::new());
    for function in functions(header).filter(|function| !function.name.ends_with("_handle")) {
        let name = function.name.trim_end_matches("_fortran");
        let is_count = |(c_type, _): &(String, _)| matches!(&**c_type, "size_t" | "const size_t *");
        let counts = function.parameters.iter().any(is_count);
        let kinds = if counts { &["int32", "int64"][..] } else { &["int32"] };
        let specifics: Vec<_> = kinds.iter().map(|kind| format!("{name}_{kind}")).collect();
        interfaces += &format!(
            "\n  public :: {name}\n  interface {name}\n    module procedure {}\n  end interface\n",
            specifics.join(", ")
        );
        for (specific, kind) in specifics.iter().zip(kinds) {
            procedures += &function.subroutine(specific, kind);
        }
    }
    let text = TEMPLATE.replace("@CONSTANTS@\n", &constants.collect::<String>());
    let text = text.replace("@INTERFACES@\n", &interfaces).replace("@PROCEDURES@\n", &procedures);
    text.lines().map(continued).collect()
}

pub fn functions(header: &str) -> impl Iterator<Item = Function> {
    header.split("\nint ").skip(1).map(|text| {
        let (name, list) = text.split_once(");").unwrap().0.split_once('(').unwrap();
        let parameters = list.split(',').map(|parameter| {
            let (c_type, name) = parameter.split_at(parameter.rfind([' ', '*']).unwrap() + 1);
            (c_type.replace("struct ", "").trim().into(), name.into())
        });
        Function { name: name.into(), parameters: parameters.collect() }
    })
}

impl Function {
    /// Its wrapper for counts of one `kind`.
    fn subroutine(&self, specific: &str, kind: &str) -> String {
        let Self { name: c_name, parameters } = self;
        let names: Vec<_> = parameters.iter().map(|(_, name)| name.as_str()).collect();
        let waits =
            !["request", "stream", "registration"].iter().any(|later| names.contains(later));
        let (mut outer, mut inner, mut passed) = (String::new(), String::new(), Vec::new());
        for (c_type, name) in parameters {
            // A total has added its terms by the time it has started.
            let is_spent = c_name.contains("iexact") && matches!(&**name, "x" | "y");
            let parameter = Parameter::new(c_type, name, kind, waits || is_spent);
            outer += &format!("    {} :: {name}\n", parameter.outer);
            inner += &format!("        {} :: {name}\n", parameter.inner);
            passed.push(parameter.passed);
        }
        let (names, passed) = (names.join(", "), passed.join(", "));
        format!(
            "
  subroutine {specific}({names}, ierror)
{outer}    integer, intent(out), optional :: ierror
    interface
      integer(c_int) function in_c({names}) bind(c, name='{c_name}')
        import
{inner}      end function
    end interface
    call finish(in_c({passed}), ierror)
  end subroutine
"
        )
    }
}

impl Parameter {
    /// Only a call that `waits` can work on a contiguous copy of a buffer.
    fn new(c_type: &str, name: &str, kind: &str, waits: bool) -> Self {
        let is_array = ARRAYS.contains(&name);
        let shape = if is_array { ", dimension(*)" } else { "" };
        let lasting = if waits { "contiguous" } else { "asynchronous" };
        let same = |declared: String| (declared.clone(), declared, name.into());
        let (outer, inner, passed): (String, String, String) = match (c_type, name) {
            ("void *", "stream" | "context") => same("type(c_ptr), value".into()),
            ("ringfold_combine", _) => same("type(c_funptr), value".into()),
            ("const ringfold_terms *", _) => {
                same("type(ringfold_terms), dimension(*), intent(in)".into())
            }
            ("const char *", _) => (
                "character(*), intent(in)".into(),
                "character(kind=c_char), dimension(*), intent(in)".into(),
                format!("trim({name}) // c_null_char"),
            ),
            ("double", _) => same("real(c_double), value".into()),
            ("ringfold_accumulator *", "sums") => (
                format!("type(ringfold_accumulator), dimension(..), target, {lasting}"),
                "type(c_ptr), value".into(),
                "address(sums)".into(),
            ),
            ("ringfold_accumulator *", _) => {
                same("type(ringfold_accumulator), intent(inout)".into())
            }
            ("void *" | "const void *", _) => {
                let outer = format!("type(*), dimension(..), target, {lasting}");
                (outer, "type(c_ptr), value".into(), format!("address({name})"))
            }
            ("size_t", _) => (
                format!("integer({kind}), intent(in)"),
                "integer(c_size_t), value".into(),
                format!("int({name}, c_size_t)"),
            ),
            ("const size_t *", _) => (
                format!("integer({kind}), dimension(:), intent(in)"),
                "integer(c_size_t), dimension(*), intent(in)".into(),
                format!("int({name}, c_size_t)"),
            ),
            ("size_t *", _) => same(format!("integer(c_size_t){shape}, intent(out)")),
            ("ringfold_op *", _) => same("integer(c_int), intent(inout)".into()),
            ("int", "handle") => (
                "type(*), target, intent(in)".into(),
                "integer(c_int), value".into(),
                "mpi_value(handle)".into(),
            ),
            ("int" | "ringfold_type" | "ringfold_op" | "ringfold_rule", _) => {
                same("integer(c_int), value".into())
            }
            ("const int *", _) => same(format!("integer(c_int){shape}, intent(in)")),
            ("int *" | "ringfold_rule *", _) => same(format!("integer(c_int){shape}, intent(out)")),
            ("const ringfold_callbacks *" | "const ringfold_accumulator *", _) => {
                same(format!("type({}), intent(in)", c_type.split(' ').nth(1).unwrap()))
            }
            (_, "created") if !waits => same("type(ringfold_comm), target, asynchronous".into()),
            _ => match c_type.trim_start_matches("const ").split_once(' ') {
                Some((handle, "**")) => same(format!("type({handle}){shape}, intent(inout)")),
                Some((handle, "*")) => (
                    format!("type({handle}), intent(in)"),
                    "type(c_ptr), value".into(),
                    format!("{name}%handle"),
                ),
                _ => panic!("`{c_type} {name}` has no Fortran form yet"),
            },
        };
        Self { outer, inner, passed }
    }
}

/// A line, broken after commas where it is too long.
fn continued(line: &str) -> String {
    match line.get(..100).and_then(|start| start.rfind(", ")).filter(|_| !line.contains('!')) {
        Some(comma) => {
            format!(
                "{}, &\n{}",
                &line[..comma],
                continued(&format!("{:9}{}", "", &line[comma + 1..]))
            )
        }
        None => format!("{line}\n"),
    }
}
