// Since C++23 <iostream> has functions that call std::format's engine, and GCC instantiates all of it
// in every program, used or not. That is most of what a precompiled header leaves to do. Declared
// as specialised, the engine is taken from the library that prepare.sh compiles from this file.
#ifdef ONYX_LIBRARY
#define ONYX_FORMAT template
#else
#define ONYX_FORMAT template <>
#endif
namespace std::__format {
ONYX_FORMAT _Sink_iter<char> __do_vformat_to(_Sink_iter<char>, string_view, const format_args&, const locale*);
ONYX_FORMAT _Sink_iter<wchar_t> __do_vformat_to(_Sink_iter<wchar_t>, wstring_view, const wformat_args&, const locale*);
}
#undef ONYX_FORMAT
