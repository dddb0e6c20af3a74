"""Hash tables, and the properties of symbols."""

from sexp_rgp.lisp.errors import WrongType
from sexp_rgp.lisp.library.arguments import Options
from sexp_rgp.lisp.library.equality import HASH_TESTS, hash_key
from sexp_rgp.lisp.library.lists import getf, putf
from sexp_rgp.lisp.library.registry import builtin, define
from sexp_rgp.lisp.runtime import Runtime
from sexp_rgp.lisp.values import Function, HashTable, Values, truth
from sexp_rgp.syntax.forms import Cons, Form

_ENTRY_WORK = 20


@builtin("make-hash-table", "&key test size", "An empty table, whose keys are compared by TEST.")
def _make_hash_table(lisp: Runtime, options: Options) -> HashTable:
    name = options["test"].header.name if "test" in options else "eql"
    if name not in HASH_TESTS:
        raise WrongType(options["test"], "eq, eql, equal or equalp as its test")
    lisp.spend(_ENTRY_WORK)
    return HashTable(name)


@builtin("gethash", "key table &optional default", "The key's value, and whether it has one.")
def _gethash(lisp: Runtime, key: Form, table: HashTable, default: Form) -> Values:
    entry = table.entries.get(hash_key(lisp, key, table.test))
    return Values([entry[1] if entry else default, truth(entry)])


@builtin("(setf gethash)", "value key table &optional default", "Set a key's value.")
def _set_gethash(lisp: Runtime, value: Form, key: Form, table: HashTable, default: Form) -> Form:
    lisp.spend(_ENTRY_WORK)
    filed = hash_key(lisp, key, table.test)
    # The first key stays, since it may be filed by its identity.
    table.entries[filed] = (table.entries.get(filed, (key,))[0], value)
    return value


@builtin("remhash", "key table", "Remove the key; whether it was there.")
def _remhash(lisp: Runtime, key: Form, table: HashTable) -> Form:
    return truth(table.entries.pop(hash_key(lisp, key, table.test), None))


@builtin("clrhash", "table", "Remove every key.")
def _clrhash(lisp: Runtime, table: HashTable) -> HashTable:
    table.entries.clear()
    return table


define("hash-table-count", "table", "The count of keys.", lambda lisp, table: len(table.entries))


@builtin("%entries", "table", "An association list of the keys and values.")
def _entries(lisp: Runtime, table: HashTable) -> Form:
    return lisp.make_list([Cons(key, value) for key, value in table.entries.values()])


@builtin("maphash", "function table", "Call the function on each key and its value.")
def _maphash(lisp: Runtime, function: Function, table: HashTable) -> None:
    for entry in list(table.entries.values()):
        lisp.spend(4)
        function.call(list(entry))


@builtin("get", "symbol indicator &optional default", "A property of the symbol.")
def _get(lisp: Runtime, name: Form, indicator: Form, default: Form) -> Form:
    return getf(lisp, lisp.properties.get(name), indicator, default)


@builtin("(setf get)", "value symbol indicator &optional default", "Set a property.")
def _set_get(lisp: Runtime, value: Form, name: Form, indicator: Form, default: Form) -> Form:
    lisp.properties[name] = putf(lisp, lisp.properties.get(name), indicator, value)
    return value
