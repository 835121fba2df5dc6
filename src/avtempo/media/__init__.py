"""Getting, probing, decoding and cutting media. Systems reach it through `view.View` alone."""
