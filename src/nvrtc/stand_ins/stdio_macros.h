#define EOF (-1)
