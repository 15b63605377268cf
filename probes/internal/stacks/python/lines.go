package python

const instructionBytes = 2

// lineAt gives the source line of the instruction at an offset in bytes, or 0 if it has none.
// CPython documents the tables in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
func (c *code) lineAt(minor, offset int) int {
	if offset < 0 {
		return c.firstLine
	}
	if c.lastLine == 0 || c.lastOffset != offset {
		lookUp := lineInLocations
		switch minor {
		case 9:
			lookUp = lineInSteps
		case 10:
			lookUp = lineInRanges
		}
		c.lastOffset, c.lastLine = offset, max(lookUp(c.lineTable, c.firstLine, offset), 0)
	}
	return c.lastLine
}

// lineInSteps reads 3.9's pairs: how many bytes further the line changes, and by how much.
func lineInSteps(table []byte, line, offset int) int {
	if table == nil {
		return 0 // it was too large to read
	}
	for at := 0; len(table) >= 2; table = table[2:] {
		if at += int(table[0]); at > offset {
			break
		}
		line += int(int8(table[1]))
	}
	return line
}

// lineInRanges reads 3.10's pairs: the length of a range of bytes, and how its line differs from the last.
func lineInRanges(table []byte, line, offset int) int {
	const noLine = -128
	for end := 0; len(table) >= 2; table = table[2:] {
		end += int(table[0])
		change := int(int8(table[1]))
		if change != noLine {
			line += change
		}
		switch {
		case end <= offset:
		case change == noLine:
			return 0
		default:
			return line
		}
	}
	return 0
}

// lineInLocations reads the entries of 3.11 and later. Only an entry's first byte has the top bit set. It holds the
// entry's form and how many instructions it covers.
func lineInLocations(table []byte, line, offset int) int {
	const sameLine, twoLinesOn, noColumns, long, noLocation = 10, 12, 13, 14, 15
	end := 0
	for i, first := range table {
		if first&0x80 == 0 {
			continue
		}
		form := int(first >> 3 & 0xf)
		switch {
		case form == noColumns || form == long:
			line += signedVarint(table[i+1:])
		case form >= sameLine && form <= twoLinesOn:
			line += form - sameLine
		}
		end += (int(first&7) + 1) * instructionBytes
		switch {
		case end <= offset:
		case form == noLocation:
			return 0
		default:
			return line
		}
	}
	return 0
}

// signedVarint reads six bits a byte, lowest first, while the seventh is set. The lowest bit of all is the sign.
func signedVarint(data []byte) int {
	const longest = 6
	value := 0
	for i, b := range data[:min(len(data), longest)] {
		value |= int(b&0x3f) << (6 * i)
		if b&0x40 == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
