// Prints the seconds that the Go client takes for an add of 16 elements. Arguments: the address, and seconds.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"tensord"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	client := check(tensord.Dial(ctx, os.Args[1]))
	defer client.Close()
	duration := check(time.ParseDuration(os.Args[2] + "s"))
	x := tensord.New([]float32{15: 2})
	measure := func() float64 {
		start, calls := time.Now(), 0.0
		for ; time.Since(start) < duration; calls++ {
			if check(tensord.Values[float32](check(client.Add(ctx, x, x))))[15] != 4 {
				log.Fatal("a wrong sum")
			}
		}
		return time.Since(start).Seconds() / calls
	}
	measure()
	fmt.Println(measure())
}
