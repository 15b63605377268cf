/* A program with another name that has Python as a shared library, as the official images and uWSGI do. */
int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv) { return Py_BytesMain(argc, argv); }
